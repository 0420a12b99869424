// Package litellm has only tests. They run tool loops through the real LiteLLM
// proxy, which RECKON_TEST_LITELLM names, in front of stand-ins on loopback.
package litellm
