package amqpside

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Shovel is one place to which a dynamic shovel may send. A host name does not tell
// whether that place is on this broker.
type Shovel struct {
	Name, Vhost string
	// If neither is set, it may send to any queue or exchange of the vhost.
	Queue, Exchange string
	// Route is equal for shovels that have the same ends, whatever their logins.
	Route [sha256.Size]byte
}

// ShovelSource is an exchange that a dynamic shovel may read, by a queue of its own that no export has.
type ShovelSource struct {
	Name, Vhost, Exchange, Key string
	// Local is set if the exchange is surely on this broker.
	Local bool
}

// shovelValue is what a dynamic shovel's definition says of its two ends. The URIs
// hold credentials, so nothing but their vhosts is kept.
type shovelValue struct {
	SourceURIs     uriList `json:"src-uri"`
	SourceQueue    string  `json:"src-queue"`
	SourceExchange string  `json:"src-exchange"`
	SourceKey      string  `json:"src-exchange-key"`
	SourceAddress  string  `json:"src-address"`
	DeleteAfter    any     `json:"src-delete-after"`
	URIs           uriList `json:"dest-uri"`
	Queue          string  `json:"dest-queue"`
	Exchange       *string `json:"dest-exchange"`
	Key            *string `json:"dest-exchange-key"`
	AMQP1Address   string  `json:"dest-address"`
}

// uriList is written as one URI or as several.
type uriList []string

func (l *uriList) UnmarshalJSON(text []byte) error {
	var one string
	if json.Unmarshal(text, &one) == nil {
		*l = uriList{one}
		return nil
	}
	return json.Unmarshal(text, (*[]string)(l))
}

func readShovel(definition json.RawMessage) (v shovelValue) {
	_ = json.Unmarshal(definition, &v) // a field of the wrong type leaves the others read
	return v
}

// sources lists the exchanges that the shovel may read.
func (v shovelValue) sources(name string) (sources []ShovelSource) {
	if v.SourceExchange == "" {
		return nil
	}
	for _, uri := range v.SourceURIs {
		vhost, local := locate(uri)
		sources = append(sources, ShovelSource{name, vhost, v.SourceExchange, v.SourceKey, local && len(v.SourceURIs) == 1})
	}
	return sources
}

// places lists those that the shovel may send to. Only its own source is ruled out.
func (v shovelValue) places(name string) (places []Shovel) {
	place := Shovel{Name: name, Queue: v.queue(), Route: v.route()}
	if place.Queue == "" && v.Exchange != nil {
		place.Exchange = *v.Exchange
	}
	for _, uri := range v.URIs {
		place.Vhost, _ = locate(uri)
		isSource := func(source string) bool {
			sourceVhost, local := locate(source)
			return local && sourceVhost == place.Vhost && v.SourceQueue == place.Queue
		}
		if place.Queue == "" || !slices.ContainsFunc(v.SourceURIs, isSource) {
			places = append(places, place)
		}
	}
	return places
}

// route is a digest, since a URI that is badly escaped has part of its password in its host or path.
func (v shovelValue) route() [sha256.Size]byte {
	v.SourceURIs, v.URIs = v.SourceURIs.withoutLogins(), v.URIs.withoutLogins()
	if v.DeleteAfter == "never" { // the default
		v.DeleteAfter = nil
	}
	text, _ := json.Marshal(v) // it was read from JSON
	return sha256.Sum256(text)
}

func (l uriList) withoutLogins() (places uriList) {
	for _, uri := range l {
		if u, err := url.Parse(uri); err == nil {
			vhost, _ := locate(uri)
			uri = fmt.Sprintf("%q %q", u.Host, vhost)
		}
		places = append(places, uri)
	}
	return places
}

// queue is the one that it sends to by name, or "".
func (v shovelValue) queue() string {
	if v.Exchange != nil && *v.Exchange == "" && v.Key != nil {
		return cmp.Or(v.Queue, *v.Key)
	}
	for _, prefix := range []string{"/queues/", "/queue/", "/amq/queue/"} {
		if escaped, found := strings.CutPrefix(v.AMQP1Address, prefix); found {
			name, _ := url.PathUnescape(escaped)
			return cmp.Or(name, escaped)
		}
	}
	return v.Queue
}

// locate returns a URI's vhost, and whether it is surely on the shovel's own broker.
func locate(uri string) (vhost string, local bool) {
	u, err := url.Parse(uri)
	if err != nil {
		return "/", false
	}
	if vhost, named := strings.CutPrefix(u.Query().Get("hostname"), "vhost:"); named {
		return vhost, u.Host == ""
	}
	return cmp.Or(strings.TrimPrefix(u.Path, "/"), "/"), u.Host == ""
}
