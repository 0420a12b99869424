package setup

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/reckon/reckon/telemetry"
)

// Version returns the version of the program, as the go command stamped it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// observe adds traces and metrics, if the OTEL_ variables ask for them, and logs.
func (k *Kit) observe(ctx context.Context) error {
	exporter, err := telemetry.Setup(ctx, telemetry.Options{Version: Version(), Provider: k.settings.Provider, Scrape: k.options.Scrape})
	if err != nil {
		return err
	}
	k.Config.Observe, k.Metrics = exporter.Observe, exporter.Metrics
	k.closers = append(k.closers, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second) // a collector that is down must not hold the exit
		defer cancel()
		if err := exporter.Shutdown(ctx); err != nil {
			return fmt.Errorf("traces or metrics were not sent: %w", err)
		}
		return nil
	})
	if k.settings.Log == "" {
		return nil
	}
	var level slog.Level
	err = level.UnmarshalText([]byte(k.settings.Log))
	logger := slog.New(slog.NewTextHandler(k.report, &slog.HandlerOptions{Level: level}))
	k.Config.Observe = telemetry.Join(k.Config.Observe, telemetry.Log(logger))
	return err
}
