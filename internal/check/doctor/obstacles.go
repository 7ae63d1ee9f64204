package doctor

import (
	"errors"

	"github.com/topicbridge/topicbridge/internal/checkup"
)

const setManagement = `Set management = "http://HOST:15672" in the source.`

var (
	errNoManagement = errors.New("the management API cannot be used")
	noManagement    = checkup.Obstacle{Why: errNoManagement.Error(), Fix: "Mend rabbitmq.management, and run doctor again."}
)
