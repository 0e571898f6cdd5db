-- Pictures as gnuplot draws them: files, text, and what happens when it cannot.
local gp = require "covary"
local T = require "testing"

local K = gp.kernels

local function covary(code, environment)
  return T.run(("%s %s -e %s </dev/null"):format(environment or "", T.quote(T.program),
                                                 T.quote(code)))
end

local function svg(draw)
  draw(T.file("picture.svg"))
  return T.read(T.file("picture.svg"))
end

local function small() return gp.model{x = {1, 2, 4}, y = {1, 3, 2}} end

T.test("the ending chooses the format, in any case", function()
  for name, start in pairs{["a.PNG"] = "\x89PNG", ["a.Svg"] = "<?xm", ["a.pdf"] = "%PDF"} do
    small():plot{file = T.file(name), width = 640, height = 400}
    T.equal(T.read(T.file(name)):sub(1, 4), start)
  end
  T.near({(">I4I4"):unpack(T.read(T.file("a.PNG")), 17)}, {640, 400, 25})
end)

T.test("every kind draws awkward models", function()
  local x = gp.linspace(0, 9, 10)
  local models = {
    gp.model{x = x, y = x * 0 + 5}, gp.model{x = x + 1.7e9, y = x:sin() * 1e-9},
    gp.model{x = x * 0, y = x}, gp.model{x = x, y = x:sin(), kernel = K.brownian},
    gp.model{x = gp.stack(x, x * 0), y = x, errors = 0.5},
    gp.model{x = {1, 3}, y = {1, 2}, kernel = K.gram{matrix = {{2, 1, 0}, {1, 2, 1}, {0, 1, 2}}}},
  }
  for _, m in ipairs(models) do
    for _, kind in ipairs{false, "samples", "components", "residuals", "kernel", "evidence"} do
      T.contains(svg(function(file) m:plot{kind or nil, file = file} end), "</svg>", "<text")
    end
  end
  for _, m in ipairs{gp.model{}, gp.model{x = {3}, y = {4}},
                     gp.model{x = {0}, y = {4}, kernel = K.brownian}} do
    for _, kind in ipairs{"fit", "samples", "components", "kernel"} do
      T.contains(svg(function(file) m:plot{kind, file = file} end), "</svg>")
    end
    T.fails(function() m:plot "residuals" end, "two rows")
  end
  for _, y in ipairs{{}, {0 / 0}, {0, 0}, {-1.7e308, 1.7e308}, {1e-320, 2e-320}, {1, math.huge}} do
    T.contains(svg(function(file) gp.plot(y, {file = file}) end), "</svg>")
  end
end)

T.test("axes carry the columns' names, and dates", function()
  local day = gp.array{"2021-03-01", "2022-06-01", "2023-01-15"}
  local m = gp.model{data = {day = day, flow_rate = {1, 3, 2}}, x = "day"}
  T.contains(svg(function(file) m:plot{to = "2030-06-01", file = file} end),
             ">day<", ">flow_rate<", ">2022<", ">2030<")
  T.fails(function() m:plot{to = "soon"} end, "a date such as")
  T.fails(function() m:plot{to = 2030} end, "1975-07-24", "dates are text")
end)

T.test("names and titles stay text", function()
  for _, text in ipairs{"`touch ran`", "'; system 'touch ran'; '", '"; system "touch ran"; "',
                        "a\nsystem 'touch ran'", "@x $1 a_b^c {/Bold d} 5%d \\n\\101 #é1\\"} do
    local _, errors = covary(([[
      local text = %q
      local t = {x = {1, 2, 3, 4}, [text] = {1, 3, 2, 4}, site = {text, "b", text, "b"}}
      gp.model{data = t, x = "x", y = text, noise = {by = "site"}}
        :plot{title = text, file = "text.svg"}]]):format(text))
    T.equal(errors, "")
    local shown = T.read(T.file("text.svg")):gsub("&apos;", "'"):gsub("&quot;", '"')
    T.contains(shown, ">" .. text:gsub("\n", " ") .. "<", ">site = " .. text:sub(1, 1))
    T.equal(io.open(T.file("ran")), nil)
  end
  T.contains(svg(function(file) small():plot{title = "<b>&#x0; \xff\0", file = file} end),
             "&lt;b>&amp;\u{2060}#x0; ?")
end)

T.test("a file's name is only a name", function()
  for _, name in ipairs{"|touch ran.png", "<a.png", "`touch ran`'\"$HOME @b\n.png", "-d.png"} do
    T.equal(select(3, covary(("gp.plot({1, 2}, {file = %q})"):format(name))), 0)
    T.equal(T.read(T.file(name)):sub(2, 4), "PNG")
  end
  T.equal(T.run("ls -A | grep -e ^ran -e tmp$"), "")
  T.fails(function() small():plot{file = T.file("none/a.png")} end, "cannot write", "No such file")
end)

T.test("a link and a file's permissions survive", function()
  T.run("echo old > kept.svg && chmod 600 kept.svg && ln -s kept.svg link.svg")
  small():plot{file = T.file("link.svg")}
  T.equal(T.run("stat -c %a kept.svg; readlink link.svg; head -c 5 kept.svg"),
          "600\nkept.svg\n<?xml")
end)

T.test("a missing or failing gnuplot is one line, and the older file stays", function()
  local path, code = T.file("old.png", "older"), "gp.plot({1, 2}, {file = 'old.png'})"
  T.run("mkdir bin")
  local _, errors, status = covary(code, "PATH=$PWD/bin")
  T.contains(errors, "apt install gnuplot-nox")
  T.equal(status, 1)
  T.file("bin/gnuplot", [[#!/bin/sh
    echo half a picture; printf 'set terminal x\n  ^\n"s" line 2: unknown terminal\n\n' >&2; exit 1
  ]])
  T.run("chmod +x bin/gnuplot")
  T.equal(select(2, covary(code, "PATH=$PWD/bin")),
          "covary: (command line):1: gnuplot failed: unknown terminal\n")
  T.equal(T.read(path), "older")
end)

T.test("a picture that gnuplot leaves unfinished is a failure, whatever its status", function()
  T.run("mkdir -p bin")
  T.file("bin/gnuplot", "#!/bin/sh\necho %PDF-1.7\n")
  T.run("chmod +x bin/gnuplot")
  for _, settings in ipairs{"file = 'cut.pdf'", "file = 'cut.png'", "file = 'cut.svg'",
                            "width = 40"} do
    local output, errors = covary(("gp.plot({1, 2}, {%s})"):format(settings), "PATH=$PWD/bin")
    T.equal(output, "")
    T.contains(errors, "did not finish the picture")
  end
  T.equal(T.run("ls | grep ^cut"), "")
end)

T.test("digits after signs, and letters beyond ASCII, reach every format", function()
  local title = "log_zinc (1) -7 é0 µ"
  T.contains(svg(function(file) small():plot{title = title, file = file} end), ">" .. title .. "<")
  for _, name in ipairs{"signs.pdf", "signs.png"} do
    small():plot{title = title, file = T.file(name)}
    T.equal(#T.read(T.file(name)) > 5000, true)
  end
end)

T.test("temporary files are made in TMPDIR, and none stays", function()
  local folder, code = T.file("my $tmp"), "gp.plot({1, 2}, {file = 'a.svg'})"
  local environment = "TMPDIR=" .. T.quote(folder)
  T.contains(select(2, covary(code, environment)), "temporary file in " .. folder, "No such file")
  T.run("mkdir " .. T.quote(folder))
  T.equal(select(3, covary(code, environment)), 0)
  T.equal(T.run("ls -A " .. T.quote(folder)), "")
end)

T.test("gnuplot's start-up file changes nothing", function()
  local code = "gp.plot({1, 3, 2}, {file = 'same.svg'})"
  covary(code)
  local before = T.read(T.file("same.svg"))
  T.file(".gnuplot", "set title 'mine'; set logscale y\n")
  T.equal(select(2, covary(code, "HOME=$PWD GNUTERM=dumb")), "")
  T.equal(T.read(T.file("same.svg")), before)
end)

T.test("a pipe gets plain characters in the right places", function()
  local text = covary(
    "gp.plot({0, 5, 10}, {0, 10, 0}, {width = 30, height = 11, title = 'a\\27b'})",
    "LC_ALL=C.UTF-8 TERM=xterm")
  local lines = {}
  for line in text:gmatch("([^\n]*)\n") do
    lines[#lines + 1] = line
    T.equal(#line <= 30 and not line:find("[^ -~]"), true)
  end
  T.equal(#lines, 11)
  T.equal(lines[1], "a b")
  T.equal(lines[3]:match("^ 10%+ +o$") and #lines[3], lines[10]:find("5"))
  T.equal(lines[8]:gsub(" ", ""), "0+oo")
end)

T.test("a terminal gets a picture of its size, in colour unless NO_COLOR", function()
  local function on_terminal(environment)
    local command = ("stty cols 60 rows 18; %s -e %s"):format(
      T.quote(T.program), T.quote("gp.model{x = {1, 2, 4}, y = {1, 3, 2}}:plot()"))
    return (T.run(("TERM=xterm LC_ALL=C.UTF-8 %s script -qec %s /dev/null </dev/null"):format(
      environment, T.quote(command))))
  end
  T.contains(on_terminal("NO_COLOR="), "\27[48;5;")
  local plain, count, widest = on_terminal("NO_COLOR=1"), 0, 0
  for line in plain:gmatch("([^\r\n]*)\r\n") do
    count, widest = count + 1, math.max(widest, utf8.len(line))
  end
  T.near({count, widest}, {16, 59})
  T.contains(plain, "░", "•", "\xE2\xA0")
  T.equal(plain:find("\27"), nil)
end)

T.test("a million points make small files", function()
  local x, y = gp.linspace(0, 1, 1e6), gp.randn(1e6, {seed = 1})
  for name, settings in pairs{["big.svg"] = {errors = 1}, ["big.pdf"] = {style = "lines"}} do
    settings.file = T.file(name)
    gp.plot(x, y, settings)
    T.equal(#T.read(settings.file) < 400e3, true)
  end
  local m = gp.model{x = x, y = y, kernel = K.matern32{length = 0.1}, noise = 1}
  T.equal(#svg(function(file) m:plot{file = file} end) < 600e3, true)
  T.equal(#svg(function(file) gp.plot(y, x, {style = "lines", file = file}) end) < 400e3, true)
end)

T.done()
