package main

import "github.com/spf13/cobra"

func newTailCommand(*inputs) *cobra.Command { return &cobra.Command{Use: "tail", Hidden: true} }
