package services

import (
	"regexp"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
)

// podLetter is what Kubernetes makes the random parts of a name from. It has no vowels, so they are no words.
const podLetter = `[bcdfghjklmnpqrstvwxz2456789]`

var (
	// processSuffixes tell one process, or one connection of it, from another of the same application.
	processSuffixes = []*regexp.Regexp{
		regexp.MustCompile(`\s*([@#].*|\(.*\)|\[.*\])$`),                                   // a host, an object's hash, a remark
		regexp.MustCompile(`(?i)[-_.:/ ][0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`),       // a UUID
		regexp.MustCompile(`-` + podLetter + `{6,10}-` + podLetter + `{5}$`),               // a Deployment's pod
		regexp.MustCompile(`(?i)[-_.:/ ](pid[-_=: ]?)?\d+$`),                               // a process id or an ordinal
		regexp.MustCompile(`(?i)[-_.:/ ][0-9a-f]{8,}$`),                                    // a container's id
		regexp.MustCompile(`(?i)[-_.:/ ](consumer|producer|publisher|connection|conn)s?$`), // one of a pair
	}
	// podSuffix is that of a DaemonSet's or a Job's pod. Without a digit, it may be a word such as "https".
	podSuffix = regexp.MustCompile(`-` + podLetter + `{5}$`)
	// anonymous matches what libraries call a connection that the application did not name.
	anonymous = regexp.MustCompile(`(?i)^((rabbit|caching)?connectionfactory|springamqp|undefined|null|[0-9a-f-]{8,}|[\d.:]*)$`)
)

// applicationName is a connection's name without what belongs to one process. It is "" if nothing is left.
func applicationName(connection string) string {
	name := strings.TrimSpace(connection)
	for before := ""; name != before && !anonymous.MatchString(name); {
		before = name
		name = withoutSuffix(name)
	}
	if anonymous.MatchString(name) {
		return ""
	}
	return name
}

func withoutSuffix(name string) string {
	for _, suffix := range processSuffixes {
		if at := suffix.FindStringIndex(name); at != nil && at[0] > 0 {
			return name[:at[0]]
		}
	}
	if pod := podSuffix.FindString(name); strings.ContainsAny(pod, "2456789") {
		return strings.TrimSuffix(name, pod)
	}
	return name
}

// nameOf prefers the connection's name to the user's, since many estates have one user for all.
func nameOf(names Names, vhost string, c traffic.Client) (string, Origin) {
	application := applicationName(c.Name)
	if name := names.ServiceOfClient(vhost, c.User, c.Name, application); name != "" {
		return name, FromConfig
	}
	if application != "" {
		return application, FromConnection
	}
	return c.User, FromUser
}
