package stats

// PassHatK returns the probability that k runs, drawn without replacement from runCount, all pass: C(passCount, k) /
// C(runCount, k). It requires k ≤ runCount.
func PassHatK(passCount, runCount, k int) float64 {
	if passCount < k {
		return 0
	}
	probability := 1.0
	for i := range k {
		probability *= float64(passCount-i) / float64(runCount-i)
	}
	return probability
}

// PassAtK returns the probability that at least one of k runs, drawn as for PassHatK, passes.
func PassAtK(passCount, runCount, k int) float64 {
	return 1 - PassHatK(runCount-passCount, runCount, k)
}
