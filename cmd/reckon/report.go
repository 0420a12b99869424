package main

import "context"

func (s *session) saveReport(context.Context) error { return nil }
