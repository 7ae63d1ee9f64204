package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestAHandOverGivesTheUsernamesOfASharedVPN(t *testing.T) {
	queues := map[string]mapper.QueueOptions{"a": {Mode: mapper.Moved, Owner: "shop/app"}, "b": {Mode: mapper.Moved, Owner: "by-hand"}}
	plan, err := mapper.NewPlan(topotest.Parse(t, "queue a; queue b"), mapper.Options{Vhosts: map[string]mapper.VhostOptions{
		"/":    {Naming: mapper.Naming{Root: "shop"}, Queues: queues},
		"bank": {Naming: mapper.Naming{Root: "bank"}, VPN: "default"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	usage := consumedBy(0, 1, traffic.Client{User: "app"})
	v := services.Vhost{Goal: plan.Vhosts[0], Usage: map[string]services.Usage{"a": usage, "b": usage}}
	goal := &estate.Estate{Config: new(config.Config), Plan: plan}
	page, err := NewServices(goal, services.Input{Vhosts: []services.Vhost{v}, Names: goal.Config}).HandOver("app", Flags{})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(page.Logins); got != "[{/ by-hand [b]} {/ shop/app [a]}]" {
		t.Errorf("got %s", got)
	}
	if text := render(t, page.WriteText); !strings.Contains(text, "username  shop/app") {
		t.Errorf("the page lacks the username:\n%s", text)
	}
}
