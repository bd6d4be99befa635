package report

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// tab is a page in headless Chromium.
type tab struct {
	testing.TB
	ctx context.Context
}

func newTab(t testing.TB) tab {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (t tab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (t tab) openReport(dir, fragment string) {
	t.Helper()
	query := "?" + url.QueryEscape(t.Name()) // forces a load if only fragment differs from the current URL
	t.runActions(chromedp.Navigate("file:///" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(dir, "report.html")), "/") + query + fragment))
}

func (t tab) setMedia(media, scheme string) {
	mustSucceed(chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media:    media,
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))
}

// evaluateScript returns the value of a JavaScript expression as a string. In expression, $(selector) returns an
// element, $$(selector) returns the texts of all matching elements, and await is allowed.
func (t tab) evaluateScript(expression string) string {
	t.Helper()
	got, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("(async ($, $$) => String("+expression+"))"+
		"((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)].map((e) => e.textContent))", chromedp.EvalAwaitPromise))
	if err != nil {
		t.Fatalf("expression %s: got %v, expected no error", expression, err)
	}
	return got
}

func (t tab) assertEvaluatesTo(expression, expected string) {
	t.Helper()
	if got := t.evaluateScript(expression); got != expected {
		t.Errorf("%s is %q, expected %q", expression, got, expected)
	}
}

// assertTextContains checks that the visible text of the element selector contains each of parts.
func (t tab) assertTextContains(selector string, parts ...string) {
	t.Helper()
	assertContains(t, t.evaluateScript(fmt.Sprintf("$(%q).innerText", selector)), parts...)
}

// runSubtest runs test on the report in dir, opened at fragment in a window of 1280 by 800 pixels.
func (t tab) runSubtest(parent *testing.T, name, dir, fragment string, test func(tab)) {
	parent.Run(name, func(subtest *testing.T) {
		page := tab{subtest, t.ctx}
		page.runActions(chromedp.EmulateViewport(1280, 800))
		page.openReport(dir, fragment)
		test(page)
	})
}

func (t tab) setFilter(name, value string) {
	t.Helper()
	t.evaluateScript(fmt.Sprintf(`Object.assign($("#filters").elements[%q], {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, name, value))
}

// changeLocation runs the JavaScript statement, and waits until the page has handled the change of its URL fragment.
func (t tab) changeLocation(statement string) {
	t.Helper()
	t.evaluateScript(`await new Promise((resolve) => { addEventListener("hashchange", resolve); ` + statement + ` })`)
}

func (t tab) followLink(selector string) {
	t.Helper()
	t.changeLocation(fmt.Sprintf("$(%q).click()", selector))
}

func (t tab) showTranscripts(query string) {
	t.Helper()
	t.changeLocation(fmt.Sprintf("location.hash = %q", "#transcripts?"+query))
}
