package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

func newParkedCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "parked",
		Short: "List and replay the messages that could not be sent",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(in.takeURL(newParkedListCommand(in)), in.refuseURL(newParkedReplayCommand(in)))
	return cmd
}

// parkedMessage leaves out the body and the headers, which may hold secrets.
type parkedMessage struct {
	Vhost      string    `json:"vhost"`
	ParkedAt   time.Time `json:"parked_at"`
	Exchange   string    `json:"exchange"`
	RoutingKey string    `json:"routing_key"`
	MessageID  string    `json:"message_id"`
	Bytes      int       `json:"bytes"`
	Owed       []string  `json:"owed"`
	Reason     string    `json:"reason"`
}

func newParkedListCommand(in *inputs) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show each parked message with its reason, and leave it parked",
		Example: "  topicbridge parked list -c topicbridge.hcl",
		Args:    cobra.NoArgs,
	}
	format := addFormat(cmd, "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e, err := in.load(cmd)
		if err != nil {
			return err
		}
		messages := []parkedMessage{}
		for _, p := range e.Plan.Vhosts {
			err := bridge.EachParked(cmd.Context(), e.Config.Source, p.Name, func(e bridge.Parked) error {
				m := &e.Message
				messages = append(messages, parkedMessage{
					p.Name, e.ParkedAt.UTC(), m.Exchange, amqpside.EncodeText(m.RoutingKey), m.MessageID, len(m.Body), append([]string{}, e.Owed...), e.Reason,
				})
				return nil
			})
			if err != nil {
				return err
			}
		}
		return writeParked(cmd.OutOrStdout(), *format, messages)
	}
	return cmd
}

func writeParked(w io.Writer, format string, messages []parkedMessage) error {
	if format == "json" {
		return term.WriteJSON(w, struct {
			FormatVersion int             `json:"format_version"`
			Messages      []parkedMessage `json:"messages"`
		}{1, messages})
	}
	for _, m := range messages {
		fmt.Fprintf(w, "%s  vhost %q, exchange %q, key %q, %s\n", m.ParkedAt.Format(time.RFC3339), m.Vhost, m.Exchange, m.RoutingKey, term.Count(m.Bytes, "byte"))
		if len(m.Owed) > 0 {
			fmt.Fprintln(w, "  owed to ", term.Clean(strings.Join(m.Owed, ", ")))
		}
		fmt.Fprintln(w, "  because ", term.Clean(m.Reason))
	}
	_, err := fmt.Fprintln(w, term.Count(len(messages), "parked message"))
	return err
}
