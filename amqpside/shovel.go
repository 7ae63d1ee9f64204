package amqpside

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// shovelValue is what a dynamic shovel's definition says of its two ends. The URIs
// hold credentials, so nothing but their vhosts is kept.
type shovelValue struct {
	SourceURIs   uriList `json:"src-uri"`
	SourceQueue  string  `json:"src-queue"`
	URIs         uriList `json:"dest-uri"`
	Queue        string  `json:"dest-queue"`
	Exchange     *string `json:"dest-exchange"`
	Key          string  `json:"dest-exchange-key"`
	AMQP1Address string  `json:"dest-address"`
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

// queueAddress names a queue among those of all vhosts.
type queueAddress struct{ vhost, queue string }

// shovelledQueues returns the queues that a shovel may fill, if they are on this broker.
// A host name does not tell whether they are, so only the shovel's own source is ruled out.
func shovelledQueues(definition json.RawMessage) (queues []queueAddress) {
	var v shovelValue
	_ = json.Unmarshal(definition, &v) // a field of the wrong type leaves the others read
	if v.queue() == "" {
		return nil
	}
	for _, uri := range v.URIs {
		vhost, _ := locate(uri)
		isSource := func(source string) bool {
			sourceVhost, local := locate(source)
			return local && sourceVhost == vhost && v.SourceQueue == v.queue()
		}
		if !slices.ContainsFunc(v.SourceURIs, isSource) {
			queues = append(queues, queueAddress{vhost, v.queue()})
		}
	}
	return queues
}

// queue is the one that it sends to by name, or "".
func (v shovelValue) queue() string {
	if v.Exchange != nil && *v.Exchange == "" {
		return cmp.Or(v.Queue, v.Key)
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
