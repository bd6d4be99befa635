package report

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const countText = `$("#count").textContent`

func TestTranscriptBrowser_WorksInChromium(t *testing.T) {
	browser := newTab(t)
	study, claims := writeTestReport(t, newSyntheticStudy(5, 25)), writeTestReport(t, newClaimsStudy())
	heldOut := writeTestReport(t, newHeldOutStudy(Transcripts{IsIncluded: new(true)}))

	browser.runSubtest(t, "the URL restores the view", study, "#transcripts", func(page tab) {
		page.assertEvaluatesTo(countText, "1–15 of 250 items (1,000 answers)")
		page.assertEvaluatesTo(`[$$(".side h4"), $(".side").offsetTop === $(".side + .side").offsetTop]`, "control,treatment,true")
		page.runActions(chromedp.SendKeys("[name=q]", "IN 24 CRATES"))
		page.setFilter("model", "openai/large")
		page.assertEvaluatesTo(`location.hash`, "#transcripts?q=IN+24+CRATES&model=openai%2Flarge")
		page.runActions(chromedp.Reload())
		page.assertEvaluatesTo(`[`+countText+`, $("mark").textContent, $("[name=model]").value]`, "1–5 of 5 items (20 answers),in 24 crates,openai/large")
		page.changeLocation(`history.back()`)
		page.assertEvaluatesTo(`[`+countText+`, $("[name=model]").value]`, "1–10 of 10 items (40 answers),")
	})

	browser.runSubtest(t, "each answer has a link", study, "#transcripts?page=2", func(page tab) {
		page.evaluateScript(`$(".side + .side button + button").click()`)
		page.followLink(".side + .side .permalink")
		page.runActions(chromedp.Reload())
		page.assertEvaluatesTo(`[`+countText+`, $(".item b").textContent, $(".side + .side [aria-pressed=true]").title]`, "1–1 of 1 item (4 answers),sum-007,Attempt 2 of 2")
		page.followLink("#constraints a")
		page.assertEvaluatesTo(countText, "1–15 of 25 items (100 answers)")
	})

	browser.runSubtest(t, "filters", claims, "#transcripts", func(page tab) {
		for query, expected := range map[string]string{
			"claim=examples&arm=treatment&outcome=wrong": "1–15 of 16 items (16 answers)",
			"claim=examples&arm=control&outcome=wrong":   "1–6 of 6 items (6 answers)",
			"claim=examples&direction=lower:treatment":   "1–10 of 10 items (20 answers)",
			"claim=examples&direction=higher:treatment":  "Nothing matches",
			"direction=differ":                           "1–15 of 34 items (68 answers)",
			"outcome=cut_off":                            "1–6 of 6 items (6 answers)",
			"stop=length&arm=control":                    "Nothing matches",
			"outcome=unknown":                            "Nothing matches",
			"q=valid":                                    "Nothing matches",
			"q=.*(":                                      "Nothing matches",
			"q=please&field=answer":                      "Nothing matches",
			"q=please&field=prompt":                      "1–15 of 96 items (192 answers)",
			"q=q11&field=item&page=99":                   "1–8 of 8 items (16 answers)",
		} {
			page.showTranscripts(query)
			page.assertEvaluatesTo(fmt.Sprintf("%s /* %s */", countText, query), expected)
		}
		page.assertEvaluatesTo(`[...$("#filters").elements].map((control) => control.name)`, "q,field,view,claim,model,arm,outcome,direction,stop")
	})

	browser.runSubtest(t, "lost records", study, "#transcripts?outcome=lost", func(page tab) {
		page.assertEvaluatesTo(countText, "1–1 of 1 item (2 answers)")
		page.assertTextContains("#items", "the server answered 500", "control for comparison")
	})

	browser.runSubtest(t, "results lead to their answers", claims, "#transcripts?q=an+old+search", func(page tab) {
		const reversed = "#transcripts?claim=examples&model=llamacpp%2FSmolLM2-1.7B-Instruct-Q4_K_M"
		page.followLink(`nav a[href="#plots"]`)
		page.changeLocation(`{
			const box = [...document.querySelectorAll("#plots .wide text")].find((text) => text.textContent === "Reversed");
			box.scrollIntoView({block: "center"});
			const {x, y} = box.getBoundingClientRect();
			document.elementFromPoint(x + 5, y + 5).dispatchEvent(new MouseEvent("click", {bubbles: true}));
		}`)
		page.assertEvaluatesTo(`[location.hash, `+countText+`]`, reversed+",1–12 of 12 items (24 answers)")
		page.assertEvaluatesTo(`[$("#top .finding a").hash, $("#results .very-wide tr:nth-child(4) a").hash, $("#claim-1 tbody tr:nth-child(2) a").hash]`, reversed+","+reversed+","+reversed)
		page.followLink("#claim-1 .claim-answers")
		page.assertEvaluatesTo(countText, "1–15 of 24 items (48 answers)")
	})

	browser.runSubtest(t, "keyboard", study, "#transcripts", func(page tab) {
		// KeyEvent would send Enter's char event separately, possibly to the element that receives the focus.
		page.changeLocation(`$("#next").focus(); document.activeElement.click()`)
		page.assertEvaluatesTo(`[document.activeElement === $("#items summary"), scrollY, `+countText+`]`, "true,0,16–30 of 250 items (1,000 answers)")
		page.runActions(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
		page.assertEvaluatesTo(`[document.activeElement.title, document.activeElement.ariaPressed]`, "Attempt 2 of 2,true")
	})

	browser.runSubtest(t, "held-out criteria, tool calls and test output", heldOut, "#transcripts?q=button-labels", func(page tab) {
		page.assertEvaluatesTo(`$$("mark")`, "button-labels,button-labels")
		page.assertTextContains(".side + .side", "PASS if each button names its action.", "not scored", "Blind review: Failed", "It says OK.",
			"tool call Read", "Prefer verbs.", "stderr:\n  AssertionError: 9 != 6")
		page.assertEvaluatesTo(`$(".side").textContent.includes("Blind review")`, "false")
		page.showTranscripts("outcome=disputed")
		page.assertEvaluatesTo(countText, "1–1 of 1 item (1 answer)")
		page.showTranscripts("q=verb&field=tools")
		page.assertEvaluatesTo(`$$("mark").length`, "2")
	})

	extractions := newExtractionStudy([2]string{"1,234.00 or 12345", "1234"}, [2]string{"B. A Bad choice", "B"}, [2]string{"−3, not 3.5 or -31", "-3"}, [2]string{"paris, France", "Paris"})
	browser.runSubtest(t, "the extracted answer is marked", writeTestReport(t, extractions), "#transcripts?view=extractions", func(page tab) {
		page.assertEvaluatesTo(`$$(".extracted").join(" ")`, "1,234.00 B −3 paris 42")
		page.showTranscripts("item=0&q=4.00+or")
		page.assertEvaluatesTo(`[$$(".extracted").join(""), $("mark").textContent, $(".block > div").textContent]`, "1,234.00,4.00 or,1,234.00 or 12345")
		page.showTranscripts("item=4")
		page.assertEvaluatesTo(`((box) => document.elementFromPoint(box.x + 2, box.y + 2).textContent)($(".extracted").getBoundingClientRect())`, "42")
	})

	browser.runSubtest(t, "extractions are sampled by arm", study, "#transcripts?view=extractions", func(page tab) {
		page.assertEvaluatesTo(`[$$(".side > h4"), $$(".side + .side .extracted").length]`, "control,treatment,10")
		page.assertTextContains(".side + .side", "10 of 498 answers")
	})

	browser.runSubtest(t, "factorial", writeTestReport(t, newFactorialStudy()), "", func(page tab) {
		page.assertTextContains("#top", "steps · on - off", "+1.000", "10 pairs")
		page.followLink("#top .finding a")
		page.setFilter("by.steps", "on")
		page.assertEvaluatesTo(`[`+countText+`, $$(".side").length]`, "1–10 of 10 items (20 answers),4")
	})

	browser.runSubtest(t, "sequential", writeTestReport(t, newSequentialStudy()), "", func(page tab) {
		page.assertTextContains("#top", "90 percentage points higher", "corrected for stopping at look 2 of 10")
		page.showTranscripts("by.sequential_look=2")
		page.assertEvaluatesTo(countText, "1–10 of 10 items (20 answers)")
	})

	browser.runSubtest(t, "pairwise", writeTestReport(t, newPairwiseStudy()), "", func(page tab) {
		page.followLink("#top .finding a")
		page.assertEvaluatesTo(`[$$(".side h4"), $$("[data-kind=criterion] > span")]`, "a,b,against bLost,against aWon")
		page.showTranscripts("arm=a&outcome=won")
		page.assertEvaluatesTo(countText, "Nothing matches")
		page.showTranscripts("item=1")
		page.assertTextContains("#items", "Tied", "The two orders gave different verdicts.")
	})

	browser.runSubtest(t, "probes are listed separately", writeTestReport(t, newStudyWithProbe()), "#transcripts", func(page tab) {
		page.assertEvaluatesTo(`[$$(".side h4"), $(".item + .item .about").textContent]`, "control,treatment,probe")
		page.setFilter("direction", "differ")
		page.assertEvaluatesTo(countText, "Nothing matches")
	})

	browser.runSubtest(t, "every claim has answers above 10,000 records", writeTestReport(t, newSyntheticStudy(5, 260)), "#transcripts?claim=cutoff-disclosure", func(page tab) {
		page.assertEvaluatesTo(countText, "1–15 of 500 items (2,000 answers)")
		page.assertTextContains("#transcripts > .note", "10,000 of 10,400 records")
	})
}
