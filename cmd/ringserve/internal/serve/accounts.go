package serve

// Accounts says who may have what is protected.
type Accounts struct{}

func (p *preparation) addAccounts() error { return nil }
