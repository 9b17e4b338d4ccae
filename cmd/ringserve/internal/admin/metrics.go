package admin

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
)

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector())
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector computes the metrics at each scrape, so the loops do not depend on Prometheus.
type collector struct{ *Server }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	now, err := c.status()
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	emitTotals(out, now.Totals)
	emitState(out, now)
}

func emit[N int | int64 | uint64 | float64](out chan<- prometheus.Metric, kind prometheus.ValueType, name, help string, value N, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("ringserve_"+name, help, nil, labels), kind, float64(value))
}

func emitEach[N int | uint64](out chan<- prometheus.Metric, kind prometheus.ValueType, name, help, label string, values map[string]N) {
	for key, value := range values {
		emit(out, kind, name, help, value, prometheus.Labels{label: key})
	}
}

func emitTotals(out chan<- prometheus.Metric, t status.Totals) {
	const counter = prometheus.CounterValue
	emit(out, counter, "connections_total", "Connections accepted.", t.Connections, nil)
	emitEach(out, counter, "responses_total", "Responses, by status. 499 is a client that left first.", "code", t.Responses)
	emitEach(out, counter, "requests_total", "Requests that have ended, by protocol.", "protocol", t.Requests)
	emit(out, counter, "http2_floods_total", "HTTP/2 connections that were ended as floods.", t.Floods, nil)
	emitEach(out, counter, "refusals_total", "Requests refused by a limit on clients.", "reason", t.Refused)
	emitEach(out, counter, "sent_bytes_total", "Bytes sent, before encryption, by way of sending.", "way", t.SentBy)
	emit(out, counter, "disk_read_bytes_total", "Bytes read by the disk scheduler.", t.DiskRead, nil)
	emit(out, counter, "disk_reads_total", "Reads made by the disk scheduler.", t.DiskReads, nil)
	emit(out, counter, "uploaded_bytes_total", "Bytes of uploads received.", t.Uploaded, nil)
	emit(out, counter, "lookups_total", "Times that a name was opened.", t.Lookups, nil)
	emit(out, counter, "file_cache_hits_total", "Times that the cache of files made an open unnecessary.", t.CacheHits, nil)
	emit(out, counter, "reloads_total", "Reloads done.", t.Reloads, nil)
	emit(out, counter, "upgrades_total", "Upgrades done.", t.Upgrades, nil)
	emit(out, counter, "refused_changes_total", "Reloads and upgrades refused.", t.RefusedChanges, nil)
	emit(out, counter, "crashes_total", "Serving processes that crashed.", t.Crashes, nil)
}

func emitState(out chan<- prometheus.Metric, s status.Status) {
	const gauge = prometheus.GaugeValue
	emit(out, gauge, "info", "The newest serving process's version and engine.", 1, prometheus.Labels{"version": s.Version, "engine": s.Engine})
	emit(out, gauge, "uptime_seconds", "Time since the supervisor started.", s.UptimeSeconds, nil)
	emit(out, gauge, "processes", "Serving processes, with those that are finishing downloads.", len(s.Processes), nil)
	emit(out, gauge, "connections", "Connections open.", s.Connections, nil)
	emit(out, gauge, "max_connections", "The limit on connections.", s.MaxConnections, nil)
	emit(out, gauge, "streams", "Streams of HTTP/2 open.", s.Streams, nil)
	emit(out, gauge, "uploads", "Uploads under way.", s.Uploads, nil)
	emitEach(out, gauge, "transfers", "Transfers under way, by what holds them back.", "held_by", s.HeldBy)
	emit(out, gauge, "clients", "Clients with a transfer under way.", s.ClientCount, nil)
	emit(out, gauge, "bans", "Bans in force.", s.BanCount, nil)
	emit(out, gauge, "rate_limit_bytes_per_second", "--rate, or 0.", s.Limits.Rate, nil)
	emit(out, gauge, "slots", "--slots, or 0.", s.Limits.Slots, nil)
	emit(out, gauge, "pool_size_bytes", "The pool for disk reads.", s.Pool.Size, nil)
	emit(out, gauge, "pool_used_bytes", "The part of the pool that is lent out.", s.Pool.Used, nil)
	for _, c := range s.Certificates {
		emit(out, gauge, "certificate_days_left", "Days until an --acme certificate expires, or 0 if there is none yet.", c.DaysLeft, prometheus.Labels{"domain": c.Domain})
	}
	for _, d := range s.Devices {
		device := prometheus.Labels{"device": d.Device}
		emit(out, gauge, "disk_depth", "Large reads that a device may have in flight.", d.Depth, device)
		emit(out, gauge, "disk_reading", "Reads in flight.", d.Reading, device)
		emit(out, gauge, "disk_waiting", "Reads that wait for their turn.", d.Waiting, device)
	}
}
