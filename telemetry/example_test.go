package telemetry_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/telemetry"
)

func Example() {
	model, err := reckontest.Listen(reckontest.Say("Hello."))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	spans := tracetest.NewSpanRecorder()

	agent, _ := reckon.New(reckon.Config{
		BaseURL: model.URL,
		Observe: telemetry.New(telemetry.Config{Agent: "greeter", Tracers: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))}),
	})
	_, _ = agent.Run(context.Background(), "Say hello.")

	for _, span := range spans.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// invoke_agent greeter
	// chat claude-opus-5-5
}
