package redact

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gpuwhy/gpuwhy/internal/report"
)

// Learn reads every string of a document, such as a report, and the fields that are known to hold a name.
// All documents that are shared together must be learnt before any is replaced.
func Learn[T any](r *Redactor, document T) {
	value := reflect.ValueOf(document)
	// Versions come first, as they decide what is an address.
	walker{part: r.learnPart, text: func(text string) string { return text }}.copy(value)
	walker{text: func(text string) string { r.learnText(text); return text }}.copy(value)
}

// Apply gives a copy of the document with the private values replaced. It shares no memory with the original.
func Apply[T any](r *Redactor, document T) T {
	return walker{text: r.Text, amend: r.replaceNames}.copy(reflect.ValueOf(document)).Interface().(T)
}

func (r *Redactor) learnPart(part any) {
	switch p := part.(type) {
	case report.Machine:
		r.LearnHost(p.Host)
	case report.Side:
		r.LearnHost(p.Host)
	case report.Text:
		for _, name := range p.Users {
			r.LearnUser(name)
		}
		for _, name := range p.Hosts {
			r.LearnHost(name)
		}
	case report.Cache:
		r.LearnUser(p.OtherOwner)
		r.LearnUser(p.SudoUser)
	case report.Variable:
		r.learnText(p.Name + `="` + p.Value + `"`)
	case []string:
		r.learnArguments(p)
	case report.GPU:
		maps.Copy(r.products, setOf(p.Name))
	case report.System:
		maps.Copy(r.products, setOf(p.Name+" "+p.Family))
	case report.Owner:
		r.products[strings.ToLower(p.Name)], r.versions[p.Version] = true, true
	case report.Copy:
		r.versions[p.Version] = true
	case report.Measurement:
		r.versions[p.Version] = true
	case report.Odd:
		for version := range strings.FieldsSeq(p.Value + " " + p.Usual) {
			r.versions[version] = true
		}
	}
}

// learnArguments reads a list as a command, in which one word can tell what the next is.
func (r *Redactor) learnArguments(words []string) {
	for i, w := range words {
		if name, value, _ := strings.Cut(w, "="); secretVariable().MatchString(name) {
			r.remember(secret, value)
		}
		if followsSecretFlag(words, i) {
			r.remember(secret, w)
		} else if i > 0 && strings.HasPrefix(words[i-1], "-") {
			r.learnText(words[i-1] + " " + w)
		}
	}
}

func followsSecretFlag(words []string, i int) bool {
	return i > 0 && strings.HasPrefix(words[i-1], "-") && secretVariable().MatchString(words[i-1]) && !strings.HasPrefix(words[i], "--")
}

// replaceNames covers the values that are too short or too common to be replaced wherever they stand.
func (r *Redactor) replaceNames(original, copied any) {
	replace := func(k kind, value string, into *string) {
		if value != "" && !isStock(k, value) {
			*into = r.standIn(k, value)
		}
	}
	switch p := original.(type) {
	case report.Machine:
		replace(host, p.Host, &copied.(*report.Machine).Host)
	case report.Side:
		replace(host, p.Host, &copied.(*report.Side).Host)
	case report.Cache:
		replace(user, p.OtherOwner, &copied.(*report.Cache).OtherOwner)
		replace(user, p.SudoUser, &copied.(*report.Cache).SudoUser)
	case report.Variable:
		if secretVariable().MatchString(p.Name) {
			replace(secret, p.Value, &copied.(*report.Variable).Value)
		}
	case report.Finding:
		copied.(*report.Finding).ID, copied.(*report.Finding).CausedBy = p.ID, p.CausedBy
	case []string:
		for i := range p {
			if followsSecretFlag(p, i) {
				replace(secret, p[i], &(*copied.(*[]string))[i])
			}
		}
	}
}

// walker copies a document of any type, so that a field which is added later is covered too.
type walker struct {
	// text maps each string but gpuwhy's own constants, which are single words of a type with a name.
	text func(string) string
	// part sees each struct and slice, and amend a pointer to its copy as well.
	part  func(original any)
	amend func(original, copied any)
}

func (w walker) copy(original reflect.Value) reflect.Value {
	copied := reflect.New(original.Type()).Elem()
	copied.Set(original)
	if original.IsZero() {
		return copied
	}
	switch original.Kind() {
	case reflect.String:
		if original.Type() == reflect.TypeFor[string]() || strings.ContainsAny(original.String(), ` /\@=:`) {
			copied.SetString(w.text(original.String()))
		}
	case reflect.Pointer:
		copied.Set(w.copy(original.Elem()).Addr())
	case reflect.Map:
		copied.Set(reflect.MakeMap(original.Type()))
		keys := original.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			copied.SetMapIndex(w.copy(key), w.copy(original.MapIndex(key)))
		}
	case reflect.Slice:
		copied.Set(reflect.MakeSlice(original.Type(), original.Len(), original.Len()))
		for i := range original.Len() {
			copied.Index(i).Set(w.copy(original.Index(i)))
		}
		w.visit(original, copied)
	case reflect.Struct:
		for i := range original.NumField() {
			if copied.Field(i).CanSet() {
				copied.Field(i).Set(w.copy(original.Field(i)))
			}
		}
		w.visit(original, copied)
	default:
	}
	return copied
}

func (w walker) visit(original, copied reflect.Value) {
	if w.part != nil {
		w.part(original.Interface())
	}
	if w.amend != nil {
		w.amend(original.Interface(), copied.Addr().Interface())
	}
}
