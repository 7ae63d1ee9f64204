FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /topicbridge ./cmd/topicbridge
RUN mkdir -p /empty/tmp && chmod 1777 /empty/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /topicbridge /topicbridge
# Messages beyond max_memory wait in /tmp.
COPY --from=build /empty/ /
USER 65532:65532
ENTRYPOINT ["/topicbridge"]
CMD ["run", "-c", "/etc/topicbridge/topicbridge.hcl"]
