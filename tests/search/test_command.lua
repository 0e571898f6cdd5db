local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local program = T.quote(T.program)

local function series(name, header, count)
  local x, noise, lines = gp.linspace(0, 10, count), gp.randn(count, {seed = 1}), {header}
  for i = 1, count do
    lines[i + 1] = ("%.6f,%.6f"):format(x[i], x[i] + math.sin(5 * x[i]) + 0.2 * noise[i])
  end
  return T.file(name, table.concat(lines, "\n"))
end
series("small.csv", "t,v", 60)
series("large.csv", "t,v", 200)

T.test("the JSON is that of fit, for the model that is saved", function()
  local found = commands.json("search small.csv --kernels 'linear{center=5, dims=1},sho' -o m.json")
  local again = commands.json(("evidence small.csv -k %s --noise %.17g"):format(
    T.quote(found.kernel), found.params.noise))
  T.near(found.evidence, again.evidence, 1e-9)
  T.near(gp.load(T.file("m.json")):evidence(), found.evidence, 1e-9)
  T.equal(found.ranking[1].kernel, found.kernel)
  T.equal(found.rows, 60)
  T.contains(table.concat(found.description), "a cycle of 1.2", "a linear trend in `t`")
end)

T.test("a seed and a count give the same bits with any number of threads", function()
  local function ranking(threads, seed)
    local code = ([[local r = gp.search{data = gp.read "large.csv", count = 40, seed = %d}
      for _, row in ipairs(r) do print(row.kernel, ("%%a"):format(row.bic)) end]]):format(seed)
    return (T.run(("OMP_NUM_THREADS=%d %s -e %s"):format(threads, program, T.quote(code))))
  end
  local alone = ranking(1, 7)
  T.contains(alone, "period=")
  T.equal(ranking(3, 7), alone)
  assert(ranking(1, 8) ~= alone)
end)

T.test("the report is one page, in which names stay text", function()
  series("<i>&.csv", "<script>x</script>,a&amp;\"<b>\255", 60)
  commands.output("search '<i>&.csv' --encoding latin1 -k 'linear + sho' --count 1 --report r.html")
  local page = T.read(T.file("r.html"))
  T.contains(page, "<title>Kernels for &lt;i&gt;&amp;.csv", "&lt;script&gt;x&lt;/script&gt;",
             "a&amp;amp;&quot;&lt;b&gt;")
  assert(utf8.len(page))
  local markup = page:gsub('src="[^"<>]*"', "")
  for _, tag in ipairs{"<script", "<i>", "<b>", "href", "src="} do
    T.equal(markup:find(tag), nil)
  end
  T.equal(select(2, page:gsub('src="', "")), 3)
  T.equal(select(2, page:gsub('src="data:image/svg%+xml,', "")), 3)
end)

T.test("without gnuplot the page is written, and the failure is told", function()
  local _, errors, status = T.run(
    ("PATH= %s search small.csv --count 2 --report bare.html"):format(program))
  T.equal(status, 1)
  T.contains(errors, "bare.html has no pictures", "gnuplot")
  T.contains(T.read(T.file("bare.html")), "The ranking")
end)

T.test("Ctrl-C gives the best so far", function()
  -- The mean's function tells when the search is under way.
  T.file("stop.lua", [[
    local gp, calls = require "covary", 0
    local function f(x, p)
      calls = calls + 1
      if calls == 20000 then io.popen("kill -INT $PPID"):close() end
      return p.slope * x
    end
    local mean = {f = f, params = {slope = 1}}
    print(gp.search{data = gp.read "small.csv", count = 1e6, mean = mean})]])
  T.contains(commands.output("stop.lua"), "before the interrupt", "noise alone")
  local output, errors, status = T.run("timeout --foreground --preserve-status -s INT 2 " .. program
                                       .. " search small.csv --count 1000000")
  T.equal(status, 1)
  T.contains(errors, "the best so far")
  T.contains(output, "before the interrupt", "Gaussian process of v on t")
end)

T.test("the help lists no option that is refused", function()
  local help = commands.output("search --help")
  for _, words in ipairs{"--outputs-by t", "--fidelity", "--noise-kernel se",
                         "--slope v", "--slope-errors v", "--field curl_free", "--to t",
                         "--average"} do
    commands.refused(2, "search small.csv " .. words, "not with search")
    T.equal(help:find(words:match("%S+") .. " ", 1, true), nil)
  end
  T.contains(help, "--noise-by")
  T.equal(help:find("varying"), nil)
end)

T.test("a report that cannot be written is an error, and costs no other file", function()
  T.run("ln -s /dev/full full.html")
  local output, errors, status = commands.run(
    "search small.csv --count 2 --report full.html -o kept.json")
  T.equal(status, 1)
  T.contains(errors, "cannot write full.html", "No space left")
  T.contains(output, "The best of 2")
  T.equal(#gp.load(T.file "kept.json"), 60)
  -- Without gnuplot the page is small, but still over the limit.
  T.file("old.html", "earlier")
  errors, status = select(2, T.run("ulimit -f 1; PATH= " .. program
                                   .. " search small.csv --count 2 --report old.html >/dev/null"))
  T.equal(status, 1)
  T.contains(errors, "cannot write old.html")
  T.equal(T.read(T.file "old.html"), "earlier")
end)

T.test("a ranking that cannot be printed is an error, and the report is still written", function()
  local search = program .. " search - --count 2 --report new.html"
  -- The table comes only when the reader of the ranking has gone.
  for _, line in ipairs{"%s < small.csv > /dev/full; echo status $? >&2",
    "mkfifo gone; { cat gone small.csv | %s; echo status $? >&2; } | { exec <&-; : > gone; }"} do
    T.file("new.html", "")
    T.contains(select(2, T.run(line:format(search))), "standard output", "status 1")
    T.contains(T.read(T.file "new.html"), "The ranking")
  end
end)

T.test("wrong usage is refused before the search", function()
  commands.refused(2, "search small.csv --report r.txt", "must end in .html")
  commands.refused(2, "search small.csv --report r.html -o r.html", "the same file")
  commands.refused(2, "search small.csv --seconds 0", "not a positive number")
  commands.refused(2, "search small.csv --kernels se,perodic", "did you mean 'periodic'")
  commands.refused(1, "search small.csv --report nowhere/r.html", "nowhere")
  commands.refused(2, "search " .. T.quote(T.source .. "/examples/data/meuse.csv"), "-x and -y")
end)

T.done()
