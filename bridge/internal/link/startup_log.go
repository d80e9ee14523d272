package link

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

// errorLine finds the driver's own "error: …", or the "SyntaxError: …" in the middle of a crash report of Node's.
var errorLine = regexp.MustCompile(`(?m)^(?:error: (.+)|(\w*Error\b.+))$`)

// startupLog holds the driver's output back until it has started, so that a failure to start becomes one line.
type startupLog struct {
	out io.Writer

	mutex    sync.Mutex
	held     bytes.Buffer
	released bool
}

func (l *startupLog) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.released {
		return l.out.Write(data)
	}
	return l.held.Write(data)
}

// release writes what was held, and lets all later output through.
func (l *startupLog) release() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.released = true
	_, _ = l.held.WriteTo(l.out)
}

// explain adds to err the line of the driver's output that best explains the failure.
func (l *startupLog) explain(err error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	text := strings.TrimSpace(l.held.String())
	if text == "" {
		return err
	}
	line := text[strings.LastIndexByte(text, '\n')+1:]
	if match := errorLine.FindStringSubmatch(text); match != nil {
		line = cmp.Or(match[1], match[2])
	}
	return fmt.Errorf("%w: %s", err, line)
}
