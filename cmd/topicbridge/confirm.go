package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// confirm asks on stderr and reads the answer from stdin. Anything but yes is an error.
func confirm(cmd *cobra.Command, question string) error {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() { // a read from the terminal cannot be cancelled
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- line
	}()
	select {
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr())
		return cmd.Context().Err()
	case answer := <-answers:
		if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
			return nil
		}
		if answer == "" {
			fmt.Fprintln(cmd.ErrOrStderr())
			return errors.New("no answer, so nothing was changed: pass --yes to go ahead without asking")
		}
		return errors.New("nothing was changed")
	}
}
