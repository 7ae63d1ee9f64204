package report

// The part of AsyncAPI 2 and of its Solace bindings that a plan fills. Fields
// that start with x- hold what those have no place for.

const (
	asyncAPIVersion      = "2.5.0" // the one that Event Portal itself writes
	solaceBindingVersion = "0.3.0"
)

type apiDocument struct {
	AsyncAPI           string                 `json:"asyncapi"`
	Info               apiInfo                `json:"info"`
	Servers            map[string]apiServer   `json:"servers"`
	DefaultContentType string                 `json:"defaultContentType"`
	Channels           map[string]*apiChannel `json:"channels"`
	Components         apiComponents          `json:"components"`
	// OtherTwins have no subscription, or one that belongs to no channel.
	OtherTwins []apiDestination `json:"x-other-twins,omitempty"`
}

type apiInfo struct {
	Title       string   `json:"title"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Assumptions []string `json:"x-assumptions"`
}

type apiServer struct {
	URL         string                           `json:"url"`
	Protocol    string                           `json:"protocol"`
	Description string                           `json:"description"`
	Variables   map[string]apiDescribed          `json:"variables"`
	Bindings    apiBindings[solaceServerBinding] `json:"bindings"`
}

type apiDescribed struct {
	Description string `json:"description"`
}

type apiBindings[T solaceServerBinding | solaceOperationBinding] struct {
	Solace T `json:"solace"`
}

type solaceServerBinding struct {
	BindingVersion string `json:"bindingVersion"`
	VPN            string `json:"msgVpn"`
}

type apiChannel struct {
	Description string                   `json:"description"`
	Servers     []string                 `json:"servers"`
	Parameters  map[string]*apiParameter `json:"parameters,omitempty"`
	// AsyncAPI 2 names an operation by what others may do: they subscribe to what
	// the applications produce, and publish what the applications consume.
	Produce   apiOperation  `json:"subscribe"`
	Consume   apiOperation  `json:"publish"`
	Exchanges []apiExchange `json:"x-exchanges"`

	levels []channelLevel
}

type apiExchange struct {
	Vhost string `json:"vhost"`
	Name  string `json:"name"`
	// Topic is the template as the plan has it.
	Topic string `json:"topic"`
	Key   string `json:"key,omitempty"`
}

type apiParameter struct {
	Description string `json:"description"`
	Schema      struct {
		Type     string   `json:"type"`
		Enum     []string `json:"enum,omitempty"`
		Examples []string `json:"examples,omitempty"`
	} `json:"schema"`
}

type apiOperation struct {
	ID       string                              `json:"operationId"`
	Message  apiReference                        `json:"message"`
	Bindings apiBindings[solaceOperationBinding] `json:"bindings,omitzero"`
}

type apiReference struct {
	Ref string `json:"$ref"`
}

type solaceOperationBinding struct {
	BindingVersion string           `json:"bindingVersion"`
	Destinations   []apiDestination `json:"destinations"`
}

// apiDestination is a twin: a Queue, or else a TopicEndpoint with its Subscriptions.
type apiDestination struct {
	Type          string   `json:"destinationType"`
	Queue         apiQueue `json:"queue,omitzero"`
	Subscriptions []string `json:"topicSubscriptions,omitempty"`
	TopicEndpoint string   `json:"x-topic-endpoint,omitempty"`
	Selector      string   `json:"x-selector,omitempty"`
	Vhost         string   `json:"x-vhost"`
	LegacyQueue   string   `json:"x-legacy-queue"`
	Verdict       string   `json:"x-verdict"`
}

type apiQueue struct {
	Name          string   `json:"name"`
	AccessType    string   `json:"accessType"`
	Subscriptions []string `json:"topicSubscriptions,omitempty"`
}

type apiComponents struct {
	Messages map[string]apiMessage   `json:"messages"`
	Schemas  map[string]apiDescribed `json:"schemas"`
}

type apiMessage struct {
	Name    string       `json:"name"`
	Payload apiReference `json:"payload"`
}
