package amqpside

import (
	"encoding/json"
	"io"
)

// WriteDefinitions writes the vhost's exchanges, queues, bindings and policies
// as an export that ReadDefinitions reads back unchanged.
func (v *Vhost) WriteDefinitions(w io.Writer) error {
	export := struct {
		Version          string  `json:"rabbitmq_version"`
		Vhost            string  `json:"original_vhost_name"`
		Exchanges        []Table `json:"exchanges"`
		Queues           []Table `json:"queues"`
		Bindings         []Table `json:"bindings"`
		Policies         []Table `json:"policies"`
		OperatorPolicies []Table `json:"operator_policies"`
	}{Version: v.BrokerVersion, Vhost: v.Name, Policies: policyTables(v.Policies), OperatorPolicies: policyTables(v.OperatorPolicies)}
	for _, x := range v.Exchanges {
		export.Exchanges = append(export.Exchanges, Table{
			"name": x.Name, "type": x.Type, "durable": x.Durable, "auto_delete": x.AutoDelete, "internal": x.Internal, "arguments": x.Arguments,
		})
	}
	for _, q := range v.Queues {
		export.Queues = append(export.Queues, Table{
			"name": q.Name, "type": q.Type, "durable": q.Durable, "auto_delete": q.AutoDelete, "exclusive": q.Exclusive, "arguments": q.Arguments,
		})
	}
	for _, b := range v.Bindings {
		kind := "queue"
		if b.ToExchange {
			kind = "exchange"
		}
		export.Bindings = append(export.Bindings, Table{
			"source": b.Source, "destination": b.Destination, "destination_type": kind, "routing_key": b.RoutingKey, "arguments": b.Arguments,
		})
	}
	return json.NewEncoder(w).Encode(export)
}

func policyTables(policies []Policy) (tables []Table) {
	for _, p := range policies {
		tables = append(tables, Table{"name": p.Name, "pattern": p.Pattern, "apply-to": p.ApplyTo, "priority": p.Priority, "definition": p.Definition})
	}
	return tables
}
