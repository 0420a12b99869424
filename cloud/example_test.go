package cloud_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cloud"
)

func Example() {
	platform, err := cloud.Bedrock(context.Background(), cloud.BedrockConfig{Region: "eu-west-1"})
	if err != nil {
		log.Fatal(err)
	}
	_, err = reckon.New(reckon.Config{Platform: platform, Model: "eu.anthropic.claude-opus-5-5"})
	fmt.Println(platform.Name, err)
	// Output: Amazon Bedrock <nil>
}
