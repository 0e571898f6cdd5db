local T = require "testing"
local Terminal = dofile(T.source .. "/tests/repl/terminal.lua")

T.test("an expression shows its values, and the last is in _", function()
  local t <close> = Terminal.prompt()
  T.equal(t:enter("6 * 7"), "42")
  T.equal(t:enter("x = 1"), "")
  T.equal(t:enter("_ + 1, 'two', nil"), "43\ttwo\tnil")
  T.equal(t:enter("print(_)"), "43")
  T.equal(t:enter("_"), "43")
  t:type(t.CTRL_D)
  T.equal(t:finish(), 0)
end)

T.test("unfinished statements and expressions continue", function()
  local t <close> = Terminal.prompt()
  for _, lines in ipairs{{"for i = 3, 3 do", "print(i)", "end"}, {"1 +", "1 + -- one more", "1"},
                         {"#[[a", "", "]]"}} do
    for i = 1, 2 do
      t:type(lines[i] .. "\r")
      t:expect("    ... ")
    end
    T.equal(t:enter(lines[3]), "3")
  end
end)

T.test("a local stays, shared with the functions made beside it", function()
  local t <close> = Terminal.prompt()
  t:enter("local n, fixed_one <const> = 0, 1; local function up() n = n + 1 end")
  t:enter("up()")
  T.equal(t:enter("n, fixed_one, rawget(_G, 'n')"), "1\t1\tnil")
  t:enter("n = 10; up()")
  T.equal(t:enter("n"), "11")
  t:enter("do local inner = 1 end local print = nil -- a comment")
  T.equal(t:enter("inner"), "error: 'inner' is not defined")
  T.equal(t:enter("print"), "nil")
end)

T.test("taking the name of a standard library breaks nothing", function()
  local t <close> = Terminal.prompt()
  t:enter("table, type = {1, 2}, 'a'")
  T.equal(t:enter("table, type"), "{1, 2}\ta")
end)

T.test("a paste runs, with its locals and bare expressions", function()
  local t <close> = Terminal.prompt()
  t:type("\27[200~local a = 1\n  + 2\nlocal b = 4\27[201~\r")
  t:expect(t.PROMPT)
  t:type("\27[200~local c = a * b\nc + 100\nc + 200\27[201~\r")
  t:expect("112\n212\n" .. t.PROMPT)
end)

T.test("an error is one line, and the prompt lives on", function()
  local t <close> = Terminal.prompt()
  T.equal(t:enter("error('no good')"), "error: no good")
  T.equal(t:enter("1 + )"), "error: unexpected symbol near ')'")
  T.equal(t:enter("x = = 1"), "error: unexpected symbol near '='")
  T.contains(t:enter("prnit(1)"), "did you mean 'print'?")
  T.equal(t:enter("help('clokc')"), "error: no help on 'clokc'; did you mean 'clock'?")
  T.equal(t:enter("setmetatable({}, {__tostring = function() error('odd') end})"), "error: odd")
  T.file("helper.lua", "\nhelp('clokc')")
  T.contains(t:enter("dofile 'helper.lua'"), "error: helper.lua:2: no help")
  T.equal(t:enter("1"), "1")
end)

T.test("history lasts, with an entry of several lines as one, even if the program is killed",
function()
  local state = "XDG_STATE_HOME=" .. T.quote(T.file("new/state"))
  do
    local t <close> = Terminal.prompt(state)
    t:enter("1000 + 1")
    t:type("2000 +\r")
    t:expect("... ")
    t:enter("2")
  end
  local t <close> = Terminal.prompt(state)
  t:type(t.UP .. "\r")
  t:expect("2002\n" .. t.PROMPT)
  t:type(t.UP .. t.UP .. "\r")
  t:expect("1001\n")
  T.equal(T.run("stat -c %a new/state/covary"), "700\n")
end)

T.test("a long history is cut to its latest entries", function()
  T.run("mkdir -p .local/state/covary && seq 5000 >.local/state/covary/history")
  local t <close> = Terminal.prompt("XDG_STATE_HOME=")
  T.equal(t:enter(t.UP .. " + 1"), "5001")
  T.equal(T.run("sed -n '1p;$p' .local/state/covary/history"), "3001\n5000 + 1\n")
end)

T.test("history that cannot be saved is mentioned once", function()
  local t <close> = Terminal.prompt("XDG_STATE_HOME=" .. T.quote(T.file("plain", "")))
  T.contains(t:enter("1"), "history will not be saved", "plain/covary/history")
  T.equal(t:enter("2"), "2")
end)

T.test("colour is used unless NO_COLOR is set or the terminal is dumb", function()
  for environment, coloured in pairs{[""] = true, ["NO_COLOR=1"] = false, ["TERM=dumb"] = false} do
    local t <close> = Terminal.prompt(environment)
    t:enter("help()")
    t:enter("error('x')")
    T.equal(t.raw:find("\27%[[%d;]*m") ~= nil, coloured)
  end
end)

T.test("-i goes on to the prompt after a script", function()
  T.file("setup.lua", "answer = gp.version and ...")
  local t <close> = Terminal.start("-i setup.lua 42")
  t:expect(t.PROMPT)
  T.equal(t:enter("answer"), "42")
end)

T.test("a name that was never assigned cannot pass for an option's default", function()
  local t <close> = Terminal.prompt()
  T.equal(t:enter("gp.model{kernel = rbf}"), "error: 'rbf' is not defined")
  t:enter("local depth = 1; unset = nil")
  T.contains(t:enter("depht"), "did you mean 'depth'?")
  T.equal(t:enter("unset"), "nil")
  T.contains(t:enter("quit"), "Ctrl-D")
end)

T.test("an unclosed quote is an error at once", function()
  local t <close> = Terminal.prompt()
  T.contains(t:enter('x = "abc'), "unfinished string")
  T.contains(t:enter("print('abc"), "unfinished string")
  T.equal(t:enter("1 + 1"), "2")
  t:type('#"a\\\r')
  t:expect("    ... ")
  T.equal(t:enter('b"'), "3")
end)

T.test("? is help, and ! runs the shell", function()
  local t <close> = Terminal.prompt()
  t:enter("m = gp.model{x = {1, 2}, y = {1, 3}}")
  for word, same in pairs{fit = '"fit"', ["m:plot"] = '"m:plot"', ["gp.read"] = "gp.read", m = "m",
                          se = "se", [""] = ""} do
    T.equal(t:enter("?" .. word), t:enter("help(" .. same .. ")"))
  end
  T.contains(t:enter("?clokc"), "did you mean 'clock'")
  T.equal(t:enter("!echo it\\'s | tr i o"), "ot's")
  T.equal(t:enter("!exit 3"), "error: the command ended with status 3")
end)

T.test("a command's help into a closed pipe is one line of error", function()
  local said = T.run(("mkfifo gone && (exec 4<>gone 5>gone 4<&-; %s fit --help 2>&1 >&5)"):format(
    T.quote(T.program)))
  T.equal(said, "covary: cannot write to standard output: Broken pipe\n")
end)

T.done()
