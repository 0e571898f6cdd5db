local T = require "testing"
local Terminal = dofile(T.source .. "/tests/repl/terminal.lua")

T.test("Ctrl-C drops what is being typed, earlier lines too", function()
  local t <close> = Terminal.prompt()
  t:type("x = {\r")
  t:expect("... ")
  t:type("oops")
  t:expect("oops")
  t:type(t.CTRL_C)
  t:expect(t.PROMPT)
  T.equal(t:enter("rawget(_G, 'x'), 5"), "nil\t5")
end)

T.test("Ctrl-C stops work at the prompt, time after time", function()
  local t <close> = Terminal.prompt()
  t:enter("kept = 7")
  for _ = 1, 3 do
    t:type("print('bu' .. 'sy') while true do end\r")
    t:expect("busy\n")
    t:type(t.CTRL_C)
    t:expect("error: interrupted\n" .. t.PROMPT)
  end
  T.equal(t:enter("kept"), "7")
end)

T.test("Ctrl-C ends a script with one line, after closing its variables", function()
  T.file("loop.lua", [[
    local guard <close> = setmetatable({}, {__close = function() print("closed") end})
    print("busy") while true do end]])
  local t <close> = Terminal.start("loop.lua")
  t:expect("busy\n")
  t:type(t.CTRL_C)
  T.equal(t:finish(), 1)
  T.equal(t:text(), "busy\nclosed\n\ncovary: loop.lua:2: interrupted\n")
end)

T.test("a second Ctrl-C ends a script that catches the first", function()
  T.file("stubborn.lua", "while true do pcall(function() print('busy') while true do end end) end")
  local t <close> = Terminal.start("stubborn.lua")
  for _ = 1, 2 do
    t:expect("busy\n")
    t:type(t.CTRL_C)
  end
  T.equal(t:finish(), -2)
end)

T.test("a Ctrl-C that lands on a worker thread reaches the main one", function()
  local t <close> = Terminal.prompt()
  local worker = tonumber(t:enter(
    "package.loadlib(os.getenv('COVARY_BUILD') .. '/tests/workers.so', 'start_worker')()"))
  T.equal(worker ~= t.process and worker > 0, true)
  t:type("print('bu' .. 'sy') while true do end\r")
  t:expect("busy\n")
  t:interrupt_thread(worker)
  t:expect("error: interrupted\n" .. t.PROMPT)
  t:type("oops")
  t:expect("oops")
  t:interrupt_thread(worker)
  t:expect(t.PROMPT)
  T.equal(t:enter("1"), "1")
end)

T.test("Ctrl-C stops the engine's work inside a coroutine", function()
  local t <close> = Terminal.prompt()
  t:enter("m = gp.model{x = {1, 2, 3, 4, 5}, y = {1, 3, 2, 5, 4}}")
  t:type("coroutine.wrap(function() print('bu' .. 'sy') while true do m:fit() end end)()\r")
  t:expect("busy\n")
  t:type(t.CTRL_C)
  t:expect("interrupted\n" .. t.PROMPT)
end)

local WORK = [[
  local progress = require "covary.progress"
  local clock = require("covary").clock
  local function work(seconds, text)
    local outer <close> = progress.start("searching")
    outer:update("step 3")
    local inner <close> = progress.start("fitting")
    local start = clock()
    repeat
      local late = clock() - start > seconds
      inner:update(text)
    until late
  end
]]

T.test("long work shows one line of progress, cleared when Ctrl-C ends it", function()
  T.file("long.lua", WORK .. "work(math.huge, 'best\\n12')")
  local t <close> = Terminal.start("long.lua")
  T.equal(t:expect("searching: step 3; fitting: best 12"):find("\n"), nil)
  t:type(t.CTRL_C)
  T.equal(t:finish(), 1)
  T.contains(t.raw:gsub("%^C", ""), "\r\27[K\r\n")
  T.contains(t:text(), "interrupted")
end)

T.test("progress fits a narrow terminal, in whole characters", function()
  T.file("wide.lua", WORK .. "work(1.05, ('é'):rep(100))")
  local t <close> = Terminal.start("wide.lua", "", 41)
  T.equal(t:finish(), 0)
  local line = t.raw:match("\27%[K([^\r]+)")
  T.contains(line, "é")
  T.equal(utf8.len(line) < 41, true)
end)

T.test("progress is silent at first, and always in a pipe", function()
  T.file("brief.lua", WORK .. "local t = clock(); work(0, 'x'); io.write(clock() - t)")
  local t <close> = Terminal.start("brief.lua")
  t:finish()
  T.equal(t.raw:find("fitting") ~= nil and tonumber(t.raw:match("[%d.e+-]+$")) < 1, false)
  T.file("piped.lua", WORK .. "work(1.05, 'x')")
  T.equal(T.run("TERM=xterm " .. T.quote(T.program) .. " piped.lua 2>&1"), "")
end)

T.done()
