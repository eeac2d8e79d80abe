// Package handlers is the HTTP API: its routes, who may call them, and how errors are answered.
package handlers

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/oncehook/oncehook/internal/access"
	"github.com/oncehook/oncehook/internal/record"
	"github.com/oncehook/oncehook/internal/staging"
	"github.com/oncehook/oncehook/internal/subscription"
	"github.com/oncehook/oncehook/internal/topic"
)

const defaultMaxBody = 8 << 20

// Config is what the API stands on. Its parts return a *problem.Error for whatever a caller should
// hear; any other error is logged and answered with 500.
type Config struct {
	Publisher     Publisher
	Outcomes      Outcomes
	Stage         *staging.Stage
	Subscriptions Subscriptions
	Tables        Tables
	Topics        Topics
	Peers         Peers
	Keys          *access.Keyring // if it requires none, other origins and hosts are refused
	// Ready returns an error unless the gateway can commit, and a warning of any lesser trouble.
	Ready func(context.Context) (warning string, err error)
	// CheckURL refuses a webhook's URL that could never be dialled.
	CheckURL func(url string) error
	// Metrics serves /metrics.
	Metrics http.Handler
	// Trace begins the span of a publish, and may add to its records' headers. It is nil when tracing is off.
	Trace func(header http.Header, records []record.Record) (end func(error))

	OwnURLs []string // how the gateway is reached, besides loopback
	Prefix  string   // starts the name of a default group or dead-letter topic
	MaxBody int64    // in bytes; zero is 8 MiB
	Log     *slog.Logger
}

// Publisher writes records to Kafka.
type Publisher interface {
	// Check refuses what the topics would, and fills in each Partition and Timestamp.
	Check(ctx context.Context, records []record.Record) error
	// Commit checks records, commits all or none, and fills in each Partition and Offset.
	Commit(ctx context.Context, records []record.Record, bodyBytes int) error
}

// Subscriptions stores subscriptions and keeps them running.
type Subscriptions interface {
	// Change runs decide under the name's lock, with nil if there is no such subscription, then stores
	// and applies the spec. One equal to the current spec changes nothing.
	Change(ctx context.Context, name string, decide func(current *subscription.Subscription) (subscription.Spec, error)) (subscription.Subscription, error)
	// Delete removes a subscription if allow, run under the name's lock, returns nil.
	Delete(ctx context.Context, name string, allow func(current subscription.Subscription) error) error
	Get(ctx context.Context, name string) (subscription.Subscription, error)
	// Running is Get for what this replica runs, which it knows without the store.
	Running(ctx context.Context, name string) (subscription.Spec, error)
	// List gives up to limit subscriptions whose names follow after, by name.
	List(ctx context.Context, after string, limit int) ([]subscription.Subscription, error)
	Status(ctx context.Context, name string) (subscription.Status, error)
	// Warnings tells of what is allowed and probably unwise, such as a compacted dead-letter topic.
	Warnings(ctx context.Context, sub subscription.Subscription) []string
	// Seek moves a paused subscription. An offset of -1 in previous is unknown.
	Seek(ctx context.Context, name string, to subscription.Seek) (previous, now []subscription.Place, err error)
	// Skip dead-letters the record that a partition is stuck on, and returns once the letter has committed.
	Skip(ctx context.Context, name string, at subscription.Place) error
	// Attempts gives recent attempts, newest first.
	Attempts(ctx context.Context, name string) ([]subscription.Attempt, error)
	// Redrive starts to deliver the dead letters that were not yet redriven.
	Redrive(ctx context.Context, name string) error
	// AdoptCluster moves every subscription and table to the connected Kafka cluster, at its group's offsets there.
	AdoptCluster(ctx context.Context) (previous, connected string, err error)
}

// Topics reads and makes topics.
type Topics interface {
	// ListTopics gives the topics by name, without Kafka's internal ones.
	ListTopics(ctx context.Context) ([]topic.Summary, error)
	// CreateTopic returns problem.NameTaken if the topic exists.
	CreateTopic(ctx context.Context, request topic.Request) error
	DescribeTopic(ctx context.Context, name string) (topic.Description, error)
	// ReadRecords gives up to limit committed records (fewer past about 4 MiB) from offset or the log's
	// start, whichever is later; the offset to go on from; and whether more is there.
	ReadRecords(ctx context.Context, p topic.Partition, offset int64, limit int) (records []record.Record, next int64, more bool, err error)
}

type api struct {
	Config
	guard guard
}

// New makes the API.
func New(config Config) http.Handler { return newAPI(config).router() }

func newAPI(config Config) *api {
	config.MaxBody = cmp.Or(config.MaxBody, defaultMaxBody)
	config.Log = cmp.Or(config.Log, slog.Default())
	return &api{Config: config, guard: newGuard(config.Keys, config.OwnURLs)}
}
