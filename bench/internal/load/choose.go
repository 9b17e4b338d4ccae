package load

import (
	"math"
	"strconv"
)

// chooseRequest sets what the client asks for next, and returns the request.
func (w *worker) chooseRequest(c *client) []byte {
	if w.Random {
		c.target = zipfIndex(w.random.Float64(), len(w.targets), w.Zipf)
	}
	t := &w.targets[c.target]
	if w.Upload {
		c.start, c.length, c.unsentBody = 0, -1, t.Size
		return t.request
	}
	if w.Range == 0 {
		c.start, c.length = t.Start, t.BodySize()
		return t.request
	}
	c.start, c.length = w.random.Int64N(t.Size-w.Range+1), w.Range
	request := append(append(c.rangeRequest[:0], t.request[:len(t.request)-len("\r\n")]...), "Range: bytes="...)
	request = append(strconv.AppendInt(request, c.start, 10), '-')
	c.rangeRequest = append(strconv.AppendInt(request, c.start+c.length-1, 10), "\r\n\r\n"...)
	return c.rangeRequest
}

// zipfIndex turns a uniform number in [0, 1) into an index below count, where rank n has the weight
// 1/n^exponent. It inverts the integral of the weights, which is within a tenth for the first rank
// and within a fiftieth for the others.
func zipfIndex(uniform float64, count int, exponent float64) int {
	power := 1 - exponent
	low, high := math.Pow(0.5, power), math.Pow(float64(count)+0.5, power)
	return min(int(math.Pow(low+uniform*(high-low), 1/power)-0.5), count-1)
}
