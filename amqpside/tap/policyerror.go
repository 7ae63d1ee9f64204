package tap

import (
	"fmt"
	"net/url"
	"strings"
)

// PolicyError is a policy that would harm the bridge's queues.
type PolicyError struct {
	Policy  string
	Problem string
	Command string // sets a policy that overrides it

	// path and body make the request that does what Command does.
	path, body string
	// acceptable is set if Queues.AcceptLimits would do instead.
	acceptable bool
}

func (e *PolicyError) Error() string { return e.Problem + ". " + e.Advice("") }

// Advice says what to do, with rabbitmqctl and over HTTP. The URL of the management
// API must hold no credentials, and may be empty.
func (e *PolicyError) Advice(managementURL string) string {
	variables, address := "ADMIN set to an administrator's name", shellQuote(managementURL+e.path)
	if managementURL == "" {
		variables, address = variables+" and MANAGEMENT to the management URL", `"$MANAGEMENT"`+address
	}
	override := "Override"
	if e.acceptable {
		override = "Accept the risk with accept_limits = true in the source, or override"
	}
	return fmt.Sprintf(`%s it for the bridge's queues with: %s ; or over HTTP, with %s: curl -fsS -u "$ADMIN" -X PUT -H content-type:application/json -d %s %s`,
		override, e.Command, variables, shellQuote(e.body), address)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// override is a policy that the user is advised to set.
type override struct {
	name, pattern string
	operator      bool
	priority      int
	definition    string // JSON
}

func newPolicyError(vhost string, o override) *PolicyError {
	command, collection := "set_policy", "policies"
	if o.operator {
		command, collection = "set_operator_policy", "operator-policies"
	}
	return &PolicyError{
		Command: fmt.Sprintf("rabbitmqctl %s -p %s --apply-to queues --priority %d %s %s %s",
			command, shellQuote(vhost), o.priority, o.name, shellQuote(o.pattern), shellQuote(o.definition)),
		path: "/api/" + collection + "/" + url.PathEscape(vhost) + "/" + o.name,
		body: fmt.Sprintf(`{"pattern":%q,"apply-to":"queues","priority":%d,"definition":%s}`, o.pattern, o.priority, o.definition),
	}
}
