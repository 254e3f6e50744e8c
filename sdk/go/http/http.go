// Package http sends requests to granted HTTPS origins. Redirects are returned, not followed.
package http

import (
	"bytes"
	"cmp"
	"runtime"
	"strings"

	"pintle.dev/pintle"
	"pintle.dev/pintle/internal/abi"
	"pintle.dev/pintle/internal/call"
)

// Header is one line of a request's or response's headers.
type Header struct{ Name, Value string }

// Request is what to send.
type Request struct {
	// Method is GET if it is empty.
	Method  string
	URL     string
	Headers []Header
	Body    []byte
	// Options are for the host: anything that encodes as a JSON object, or nil.
	Options any
}

// Response is what came back.
type Response struct {
	Status  int
	Headers []Header
	Body    []byte
}

// Send sends one request and reads its whole response. Any status is a response, not an error.
func Send(request Request) (*Response, error) {
	options, err := call.Options(request.Options)
	if err != nil {
		return nil, err
	}
	var headers abi.Words
	for _, header := range request.Headers {
		headers.Text(header.Name)
		headers.Text(header.Value)
	}
	defer runtime.KeepAlive(&headers)
	method, count := cmp.Or(request.Method, "GET"), uint32(len(request.Headers))
	return call.Read(func(to abi.Address) {
		abi.HTTPSend(method, request.URL, headers.Pointer(), count, string(request.Body), options, to)
	}, readResponse)
}

func readResponse(at abi.Address) *Response {
	readHeader := func(at abi.Address) Header { return Header{at.Text(), (at + 8).Text()} }
	return &Response{int(at.U16()), abi.List(at+4, 16, readHeader), (at + 12).Bytes()}
}

// Header is the value of the first header of this name, or "".
func (r *Response) Header(name string) string {
	for _, header := range r.Headers {
		if strings.EqualFold(header.Name, name) {
			return header.Value
		}
	}
	return ""
}

// Decode reads the body as JSON.
func (r *Response) Decode(into any) error {
	body := bytes.TrimPrefix(r.Body, []byte("\uFEFF"))
	if len(body) == 0 {
		return pintle.Errorf(pintle.Invalid, "UnexpectedAnswer", "the response has no body, and JSON was expected")
	}
	return pintle.JSON(body).Decode(into)
}
