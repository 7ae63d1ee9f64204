package journal

// Encoded returns the bytes that are stored of a plan.
func (p *Plan) Encoded() []byte { return p.encoded }
