package findings

// Kind is what all the findings of one code share. Codes never change.
type Kind struct {
	Code             string
	Severity         Severity
	Consequence, Fix string
}

// Catalog lists every kind.
var Catalog []*Kind

func kind(code string, severity Severity, consequence, fix string) *Kind {
	k := &Kind{code, severity, consequence, fix}
	Catalog = append(Catalog, k)
	return k
}

func (k *Kind) finding(vhost string, about object, message string) Finding {
	return Finding{
		Code: k.Code, Severity: k.Severity, Vhost: vhost, Kind: about.kind, Object: about.name,
		Message: message, Consequence: k.Consequence, Fix: k.Fix,
	}
}
