package prover

import "github.com/topicbridge/topicbridge/mapper"

// scope narrows a question to the messages that a part of a proof is about.
type scope func(question) question

// promised is the scope of the keys that keep their exchange's promise, to which every search keeps.
func promised(q question) question { return q }

// unpromised stands for an exchange in a question about any key.
func unpromised(exchange string) *mapper.ExchangePlan { return &mapper.ExchangePlan{Name: exchange} }

func makesPromise(x *mapper.ExchangePlan) bool { return x.KeyTemplate != "" || x.MaxKeyWords > 0 }

// promisedKey is the words that the exchange's keys have, or nil. It goes by the
// option, so that a caller can take the promise back and keep the layout.
func promisedKey(x *mapper.ExchangePlan) []mapper.KeyWord {
	if x.KeyTemplate == "" {
		return nil
	}
	return x.Layout.Key
}

// keeping is the messages whose keys have the words that the exchange promises.
// Exchanges that promise the same have one language.
func (p *solver) keeping(x *mapper.ExchangePlan) *language {
	start := p.add(p.newState(), promisedSteps(promisedKey(x)), always)
	return p.languages.acceptedBy(p.shareEndings(start))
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
