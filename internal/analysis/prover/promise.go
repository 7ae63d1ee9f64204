package prover

import "github.com/topicbridge/topicbridge/mapper"

// scope narrows a question to the messages that a part of a proof is about.
type scope func(question) question

// promised is the scope of the keys that keep their exchange's promise. The search
// itself keeps to MaxKeyWords.
func (p *prover) promised(q question) question {
	q.goal = p.languages.and(q.goal, p.promiseOf(q.exchange))
	return q
}

// promiseOf is the messages whose keys are as the exchange's KeyTemplate says.
// Exchanges that promise the same have one language.
func (p *prover) promiseOf(x *mapper.ExchangePlan) *language {
	if x.KeyTemplate == "" {
		return p.languages.everything
	}
	if p.promises[x] == nil {
		start := p.add(p.newState(), promisedSteps(x.Layout.Key), always)
		p.promises[x] = p.languages.acceptedBy(p.shareEndings(start))
	}
	return p.promises[x]
}

func promisedSteps(key []mapper.KeyWord) []step {
	if key == nil {
		return []step{anyLevels}
	}
	steps := make([]step, len(key))
	for i, word := range key {
		if word.Name == "" {
			steps[i].Text = mapper.EncodeLevel(word.Text)
		} else {
			steps[i] = anyLevel
		}
	}
	return steps
}

func makesPromise(x *mapper.ExchangePlan) bool { return x.KeyTemplate != "" || x.MaxKeyWords > 0 }
