package builtins

import "evalsh/internal/download"

func init() {
	declareBuiltin(builtin{
		Signature: `download_file(url, sha256 = None, max_size_mb = 10000)`,
		Help: "Downloads a file unless it is cached, and returns its local path.\n\n" +
			"- `url`: `https://…`, or `hf://datasets/OWNER/NAME[@REVISION]/FILE` for a file of a Hugging Face data set.\n" +
			"- `sha256`: the file's expected hash, which a frozen plan requires. If it is `None`, the hash is printed.\n" +
			"- `max_size_mb`: a larger download is an error.",
		Example: `def read_split(name, sha256):
    return read(download_file("hf://datasets/my-lab/sums/%s.parquet" % name, sha256))

assert.fails(lambda: download_file("sums.parquet"), "expected https://")`,
		Notes: "A wrong hash or a partial file is an error, and nothing is cached. `verify` and `--offline` use only the cache. " +
			"`HF_TOKEN` is sent only to Hugging Face's own host.",
	}, func(c *call, a struct {
		URL       string
		SHA256    *string
		MaxSizeMB float64
	}) (any, error) {
		request := download.Request{URL: a.URL, MaxSizeMB: a.MaxSizeMB}
		if a.SHA256 != nil {
			request.SHA256 = *a.SHA256
		}
		return c.inputs.DownloadFile(c.ctx, request)
	})
}
