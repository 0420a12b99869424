package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/fair"
)

const (
	maxUploading = 16 // requests that bring or import files, at once
	maxWaiting   = 64 // more of them, for each user
	// uploadPatience ends a wait, since a client that has left is not noticed before its body is read.
	uploadPatience = 10 * time.Minute
)

// An uploadQueue has the requests that bring or import files.
type uploadQueue struct {
	*fair.Queue
	mu      sync.Mutex
	waiting map[string]int // by the user's name
}

func newUploadQueue() uploadQueue {
	return uploadQueue{Queue: fair.New(maxUploading), waiting: map[string]int{}}
}

// count adds n to a user's requests that wait, and returns how many they then are.
func (q *uploadQueue) count(name string, n int) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	n += q.waiting[name]
	if n == 0 {
		delete(q.waiting, name)
	} else {
		q.waiting[name] = n
	}
	return n
}

func (q *uploadQueue) waitingOf(name string) int { return q.count(name, 0) }

// placeForFiles waits for the user's turn among the requests that bring or import files, which lasts until leave is called.
func (s *Server) placeForFiles(c *call) (leave func(), err error) {
	ctx, cancel := context.WithTimeout(c.Context(), uploadPatience)
	defer cancel()
	defer context.AfterFunc(s.draining, cancel)()
	waited := false
	leave, err = s.uploads.Acquire(ctx, s.queueKey(c.user.Name), func() {
		waited = true
		if s.uploads.count(c.user.Name, 1) > maxWaiting {
			cancel()
		}
	})
	if waited {
		s.uploads.count(c.user.Name, -1)
		extendWrite(c.w) // for a 100 Continue
	}
	switch {
	case err == nil:
		return leave, nil
	case s.draining.Err() != nil:
		return nil, errDraining
	}
	return nil, refuse(http.StatusTooManyRequests, "the server is busy with other uploads").retryAfter(5 * time.Second)
}
