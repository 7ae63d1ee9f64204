# RABBITMQ_VERSION picks the broker for test and demo: make test RABBITMQ_VERSION=3.13.7
ifdef RABBITMQ_VERSION
export TOPICBRIDGE_RABBITMQ_VERSION := $(RABBITMQ_VERSION)
endif

GOLANGCI_LINT_VERSION := 2.12.2

.PHONY: help build test lint demo

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-6s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/topicbridge, a static binary
	CGO_ENABLED=0 go build -o bin/topicbridge ./cmd/topicbridge

test: ## Run every test with the race detector, against a real RabbitMQ
	@scripts/need-proton.sh
	@scripts/need-chromium.sh
	go test -race -tags e2e -count=1 -timeout 10m ./...

lint: ## Check formatting, go vet and golangci-lint
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt is not satisfied with:" $$files >&2; exit 1; }
	go build ./...
	go build -tags e2e ./...
	go vet ./...
	go vet -tags e2e ./...
	scripts/golangci-lint.sh $(GOLANGCI_LINT_VERSION) run ./...

demo: build ## Bridge a throwaway RabbitMQ to the sandbox and compare both sides
	go run ./internal/demo
