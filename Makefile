# RABBITMQ_VERSION picks the broker for test and demo: make test RABBITMQ_VERSION=3.13.7
ifdef RABBITMQ_VERSION
export TOPICBRIDGE_RABBITMQ_VERSION := $(RABBITMQ_VERSION)
endif

GOLANGCI_LINT_VERSION := 2.12.2

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# BENCH holds flags for the benchmark: make bench BENCH='-only drain -runs 1'
BENCH ?=

SEEDS ?= 200
FIRST ?= 1
ACTIONS ?= 20

# PARALLEL tests or chaos runs go at once. Many only wait, as for RabbitMQ's statistics.
PARALLEL ?= 4

# RUN and PACKAGES narrow the tests: make test RUN=Celery PACKAGES=./e2e
RUN ?=
PACKAGES ?=

.PHONY: help build test test-cluster chaos lint apidiff demo bench dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/topicbridge, a static binary
	CGO_ENABLED=0 go build -o bin/topicbridge ./cmd/topicbridge

test: ## Run the tests against a real RabbitMQ, and list any that this machine cannot run
	@go run ./internal/testkit/suite -parallel $(PARALLEL) -run '$(value RUN)' $(PACKAGES)

test-cluster: ## Kill a node of a three-node RabbitMQ cluster under traffic
	go test -race -tags e2e,cluster -count=1 -timeout 1h -v -run '^TestCluster' ./e2e

chaos: ## Play SEEDS random runs of ACTIONS actions, from seed FIRST, and account for every message
	cd e2e/chaos && go test -tags e2e -count=1 -timeout 0 -run '^TestSeeds$$' \
		-chaos.seeds $(SEEDS) -chaos.first $(FIRST) -chaos.actions $(ACTIONS) -chaos.parallel $(PARALLEL) \
		-chaos.binary '$(abspath $(BINARY))'

lint: ## Check formatting, go vet and golangci-lint
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "gofmt is not satisfied with:" $$files >&2; exit 1; }
	go build ./...
	go build -tags e2e ./...
	go vet ./...
	go vet -tags e2e,cluster ./...
	scripts/golangci-lint.sh $(GOLANGCI_LINT_VERSION) run --build-tags e2e,cluster ./...
	go vet -C e2e/oracles -tags e2e ./...
	cd e2e/oracles && ../../scripts/golangci-lint.sh $(GOLANGCI_LINT_VERSION) run ./...

apidiff: ## Check that the exported API is compatible with the last release's
	scripts/apidiff.sh

demo: build ## Bridge a throwaway RabbitMQ to the sandbox and compare both sides
	go run ./e2e/demo

bench: build bin/bento ## Measure topicbridge against the last release, Shovel, Bento and a bare consumer
	release=$$(scripts/release.sh) && \
		go run ./e2e/bench -binary bin/topicbridge -release "$$release/topicbridge" -bento bin/bento $(BENCH)

bin/bento: $(wildcard e2e/bench/bento/*)
	CGO_ENABLED=0 go build -C e2e/bench/bento -o $(abspath $@) .

dist: ## Build static binaries for Linux, macOS and Windows into dist/
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		binary=dist/topicbridge-$(VERSION)-$$GOOS-$$GOARCH$$(go env GOEXE); \
		echo $$binary; \
		go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $$binary ./cmd/topicbridge; \
	done
	cd dist && $(SHA256SUM) topicbridge-* > SHA256SUMS
