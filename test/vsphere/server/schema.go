package main

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/types"
)

type element struct {
	XMLName  xml.Name
	Type     string    `xml:"http://www.w3.org/2001/XMLSchema-instance type,attr"`
	Children []element `xml:",any"`
}

const refusal = `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">` +
	`<Body><Fault><faultstring>%s</faultstring><detail><InvalidRequestFault xsi:type="InvalidRequest"/></detail></Fault></Body></Envelope>`

// checkingSchema refuses a request with an element that is unknown, missing or out of order. The simulator would take
// it. The judge is govmomi's types, which are generated from vCenter's WSDL.
func checkingSchema(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := get(io.ReadAll(r.Body))
		var envelope struct{ Body element }
		err := xml.Unmarshal(body, &envelope)
		for _, call := range envelope.Body.Children {
			call.Type = call.XMLName.Local
			err = conforms(call, nil, call.Type)
		}
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintf(w, refusal, html.EscapeString(err.Error()))
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next(w, r)
	}
}

func conforms(node element, declared reflect.Type, path string) error {
	kind, err := typeOf(node, declared)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	fields := fieldsOf(kind)
	position := 0
	for _, child := range node.Children {
		name := child.XMLName.Local
		ahead := slices.IndexFunc(fields[position:], func(one field) bool { return one.name == name })
		if ahead < 0 {
			return fmt.Errorf("%s: %s is unknown or out of order", path, name)
		}
		position += ahead
		fields[position].required = false
		if err := conforms(child, fields[position].kind, path+"."+name); err != nil {
			return err
		}
	}
	if missing := slices.IndexFunc(fields, func(one field) bool { return one.required }); missing >= 0 {
		return fmt.Errorf("%s: %s is missing", path, fields[missing].name)
	}
	return nil
}

func typeOf(node element, declared reflect.Type) (reflect.Type, error) {
	if strings.HasPrefix(node.Type, "xsd:") {
		return reflect.TypeFor[string](), nil
	}
	name := node.Type
	if name == "" {
		for declared.Kind() == reflect.Pointer || declared.Kind() == reflect.Slice {
			declared = declared.Elem()
		}
		if declared.Kind() != reflect.Interface {
			return declared, nil
		}
		name = strings.TrimPrefix(declared.Name(), "Base")
	}
	if kind, ok := types.TypeFunc()(name); ok {
		return kind, nil
	}
	return nil, fmt.Errorf("there is no type %q", name)
}

type field struct {
	name     string
	kind     reflect.Type
	required bool
}

// fieldsOf lists the child elements of a type in the schema's order, those of its base types first.
func fieldsOf(kind reflect.Type) (fields []field) {
	if kind.Kind() != reflect.Struct {
		return nil
	}
	for _, one := range reflect.VisibleFields(kind) {
		name, options, _ := strings.Cut(one.Tag.Get("xml"), ",")
		if name != "" && !slices.Contains(strings.Split(options, ","), "attr") {
			optional := strings.Contains(options, "omitempty") || one.Type.Kind() == reflect.Pointer
			fields = append(fields, field{name, one.Type, !optional})
		}
	}
	return fields
}
