package findings

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

var uncertainInput = kind("uncertain-input", Warning, "Kubernetes manifests leave open what the broker holds.",
	"The plan rests on the assumption that the finding names, and is wrong where the broker differs.",
	"Complete or correct the manifests, or plan from the broker itself.")

// OfDoubts reports what an input left open.
func OfDoubts(doubts []amqpside.Doubt) (found []Finding) {
	for _, doubt := range doubts {
		in := List{Vhost: doubt.Vhost}
		found = append(found, in.New(uncertainInput, Object{Kind: "topology", Name: doubt.Object}, "%s", doubt.Text))
	}
	return found
}

// Assumed lists what inputs left open, for the assumptions of a proof.
func Assumed(doubts ...[]amqpside.Doubt) (assumptions []string) {
	for _, doubt := range slices.Concat(doubts...) {
		assumptions = append(assumptions, doubt.Text)
	}
	return assumptions
}
