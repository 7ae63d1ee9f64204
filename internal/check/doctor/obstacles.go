package doctor

import (
	"errors"

	"github.com/topicbridge/topicbridge/internal/checkup"
)

const setManagement = `Set management = "http://HOST:15672" in the source.`

var (
	errNoManagement = errors.New("the management API cannot be used")
	noManagement    = checkup.Obstacle{Why: errNoManagement.Error(), Fix: "Mend rabbitmq.management, and run doctor again."}
	noPlan          = checkup.Obstacle{Why: "there is no plan without the topology", Fix: "Run doctor again once rabbitmq.topology passes."}
)

const runAgain = "Mend that, and run doctor again."

// obstacleOf is for an error that keeps a check from being made, and says nothing of its claim.
func obstacleOf(err error) checkup.Obstacle { return checkup.Obstacle{Why: err.Error(), Fix: runAgain} }
