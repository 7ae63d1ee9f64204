package main

import "github.com/spf13/cobra"

func newReconcileCommand(*inputs) *cobra.Command {
	return &cobra.Command{Use: "reconcile", Hidden: true}
}
