package semp

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Code is a SEMP error code. It is what to branch on: nearly all errors come
// as HTTP 400, and their texts may change.
type Code int

// The codes that callers tell apart.
const (
	CodeNotFound      Code = 6
	CodeAlreadyExists Code = 10
	CodeUnauthorized  Code = 72
	CodeLimitReached  Code = 135
	codeBusy          Code = 229
	codeSpoolStarting Code = 412
)

// Error is an error that the API answered with.
type Error struct {
	Code        Code
	Status      string
	Description string

	httpStatus int
	retryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Status == "" {
		return "SEMP: " + e.Description
	}
	return fmt.Sprintf("SEMP: %s (%s, code %d)", e.Description, e.Status, e.Code)
}

func (e *Error) passes() bool {
	return e.Code == codeBusy || e.Code == codeSpoolStarting || e.httpStatus == http.StatusTooManyRequests ||
		http.StatusBadGateway <= e.httpStatus && e.httpStatus <= http.StatusGatewayTimeout
}

// Is reports whether err is an Error with the code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// IsUnavailable reports whether err says that the broker cannot answer for now, as when it
// boots, and not that it refuses.
func IsUnavailable(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.passes()
}
