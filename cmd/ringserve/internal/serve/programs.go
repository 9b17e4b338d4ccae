package serve

// Programs is about CGI.
type Programs struct{}

func (p *preparation) addPrograms() error { return nil }
