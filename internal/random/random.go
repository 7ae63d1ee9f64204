// Package random keeps the names that processes make up for their own objects apart.
package random

import (
	"crypto/rand"
	"strings"
)

// Token returns twelve characters of a-z and 2-7.
func Token() string { return strings.ToLower(rand.Text()[:12]) }
