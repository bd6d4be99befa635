package report

import (
	"encoding/json"
	"testing"

	"github.com/chromedp/chromedp"

	"evalsh/internal/textfmt"
)

func TestHTMLReport_WorksInChromium(t *testing.T) {
	browser := newTab(t)
	study, claims := writeTestReport(t, newSyntheticStudy(5, 5)), writeTestReport(t, newClaimsStudy())
	run := func(name, dir string, test func(tab)) { browser.runSubtest(t, name, dir, "", test) }

	run("the first screen states the findings", claims, func(page tab) {
		page.assertTextContains("#top .finding:has(.bad)", "Three examples improve the format.", "83 percentage points lower", "(17%) than in “control” (100%)", "95% interval −100 to −41", "12 pairs")
		page.assertTextContains("#top", "The plan stopped early.", "25 fewer words", "lower is better", "the opposite of the claim happened",
			"A claim is Stable on a model if", "could change 1 of 8 results", "The clearest 3 of 8 results")
		page.assertTextContains("#legend", "co-lead", "one claim tested on one model", "In free drift")
		page.assertTextContains("#limits", "$1.92")
		page.assertEvaluatesTo(`$("#top .basis").getBoundingClientRect().bottom < innerHeight`, "true")
		page.runActions(chromedp.EmulateViewport(390, 844))
		page.assertEvaluatesTo(`$("#top .finding").getBoundingClientRect().bottom < innerHeight`, "true")
	})

	run("a fragile verdict is marked everywhere", claims, func(page tab) {
		page.assertEvaluatesTo(`["#top .verdict-line", "#top .verdict-counts", "#plots figure", "#plots figure:last-child", "#results .very-wide", "#claims", "#claim-3 .finding"]
			.filter((selector) => !$(selector).textContent.includes("fragile"))`, "")
	})

	verified := newClaimsStudy()
	verified.VerifyCommand = "evalsh verify claims.star --plan 4f2a9c"
	verified.Provenance = Provenance{Repository: "https://example.test/study.git", Commit: "0123abc", EvalshVersion: "1.2.3"}
	run("the verify instructions are complete", writeTestReport(t, verified), func(page tab) {
		page.assertTextContains("#plan", "git clone -- https://example.test/study.git", "0123abc", "evalsh 1.2.3", verified.VerifyCommand)
	})

	// clippedElements lists the elements that extend beyond the window or their scroll container.
	const clippedElements = `[...document.querySelectorAll("nav a, td, svg text, .side, #filters > *")].filter((e) => e.checkVisibility() &&
		e.getBoundingClientRect().right > (e.closest(".scroll, svg") ?? document.documentElement).getBoundingClientRect().right + 1).map((e) => e.textContent)`
	const paperWidth = 740 // of US Letter within margins of 10 mm, in CSS pixels; A4 is 718
	for media, width := range map[string]int64{"screen": 390, "print": paperWidth} {
		run("nothing is clipped in narrow "+media, claims, func(page tab) {
			page.runActions(chromedp.EmulateViewport(width, 844))
			page.setMedia(media, "light")
			defer page.setMedia("screen", "light")
			page.assertEvaluatesTo(clippedElements, "")
			page.assertEvaluatesTo(`["p", "n"].map((name) => getComputedStyle($(".very-wide [data-label=" + name + "]"), "::before").content)`, `"p ","n "`)
			page.assertEvaluatesTo(`$$("#plots text").filter((text) => text.includes("…"))`, "")
			page.showTranscripts("claim=steps")
			page.evaluateScript(`dispatchEvent(new Event("beforeprint"))`)
			page.assertEvaluatesTo(`[...document.querySelectorAll(".side")].filter((side) => side.checkVisibility()).length`, "30")
			page.assertEvaluatesTo(clippedElements, "")
		})
	}

	run("no row of a short table is hidden", writeTestReport(t, newSyntheticStudy(5, 2)), func(page tab) {
		page.evaluateScript(`$("#account details").open = true`)
		page.assertEvaluatesTo(`[$("#account tbody").rows.length, $("#account .scroll").scrollHeight - $("#account .scroll").clientHeight]`, "20,0")
	})

	run("a page for each claim", study, func(page tab) {
		page.assertEvaluatesTo(`$("#claim-2").checkVisibility()`, "false")
		page.evaluateScript(`$('a[href="#claim-2"]').click()`)
		page.assertEvaluatesTo(`[$("#claim-2").checkVisibility(), $("#plots").checkVisibility(), $("#claim-2 h1").textContent]`, "true,false,permit-i-dont-know")
	})

	run("dark and light", study, func(page tab) {
		const colors = `getComputedStyle($("figure")).backgroundColor + getComputedStyle($("figure path")).fill`
		page.setMedia("screen", "dark")
		page.assertEvaluatesTo(colors, "rgb(25, 28, 34)rgb(25, 28, 34)")
		page.setMedia("screen", "light")
		page.assertEvaluatesTo(colors, "rgb(255, 255, 255)rgb(255, 255, 255)")
	})

	run("markup is escaped", writeTestReport(t, newMarkupStudy()), func(page tab) {
		page.followLink("#top .finding a")
		shown := string(mustSucceed(json.Marshal(textfmt.EscapeControl(markupText))))
		page.assertEvaluatesTo(`[document.images.length, document.scripts.length, performance.getEntriesByType("resource").length]`, "0,2,0")
		page.assertEvaluatesTo(`["h1", ".verdict", '.block[data-kind="assistant"] div'].map((s) => $(s).textContent === `+shown+`)`, "true,true,true")
		page.evaluateScript(`document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}))`)
		page.assertEvaluatesTo(`window.ran`, "undefined")
	})

	for name, dir := range map[string]string{"phone": study, "phone with long names": writeTestReport(t, newMarkupStudy())} {
		run(name, dir, func(page tab) {
			page.runActions(chromedp.EmulateViewport(360, 740))
			page.assertEvaluatesTo(`[document.documentElement.scrollWidth <= 360, $("figure .narrow").checkVisibility()]`, "true,true")
		})
	}
}

func BenchmarkOpen5000Records(b *testing.B) {
	page, dir := newTab(b), writeTestReport(b, newSyntheticStudy(5, 125))
	page.openReport(dir, "#transcripts")
	for b.Loop() {
		page.runActions(chromedp.Reload())
		page.assertEvaluatesTo(`$("#items").offsetHeight > 0`, "true")
	}
}
