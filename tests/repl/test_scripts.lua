local T = require "testing"

local program = T.quote(T.program)
local function covary(arguments) return T.run(program .. " " .. arguments) end

--- The command fails with the status, and says nothing but the one line.
local function fails(arguments, status, line)
  local _, errors, got = covary(arguments)
  T.equal(errors, "covary: " .. line .. "\n")
  T.equal(got, status)
end

T.test("scripts get their code and arguments as in the stock lua", function()
  local source = "#!/usr/bin/env covary\nprint(arg[0], #arg, arg[-1] == '--', x, ...)"
  T.file("args.lua", source)
  T.file("-odd.lua", source)
  T.file("bare", source)
  for _, arguments in ipairs{
    "args.lua a '' -e --help", "-e x=1 -ex=x+1 args.lua b", "-- -odd.lua c", "- d e <args.lua",
    "bare", "-e 'print(#arg, arg[1], ...)' <args.lua", "-e x=3 - <args.lua",
  } do
    local output, errors, status = covary(arguments)
    T.equal(output, (T.run(T.lua .. " " .. arguments)))
    T.equal(errors .. status, "0")
  end
  T.equal(T.run("echo 'print(1, ...)' | " .. program), "1\n")
end)

T.test("gp is a global for -e and -i, and must be required in a script", function()
  T.equal(covary("-e 'print(gp == require \"covary\", help == gp.help)'"), "true\ttrue\n")
  T.equal(T.run("echo 'help == gp.help' | " .. program .. " -i"), "true\n")
  T.equal(T.run("echo 'print(gp, getmetatable(_G))' | " .. program), "nil\tnil\n")
end)

T.test("a script loads nothing of the prompt", function()
  T.file("loaded.lua", "for name in pairs(package.loaded) do print(name) end")
  local output = covary("loaded.lua")
  T.contains(output, "covary.system")
  T.equal(output:match("covary%.prompt") or output:match("covary%.help"), nil)
end)

T.test("an error is one line, at the user's innermost file and line", function()
  T.file("inner.lua", "return function()\n  require('covary').help('clokc')\nend")
  T.file("outer.lua", "\n\ndofile('inner.lua')()")
  fails("outer.lua", 1, "inner.lua:2: no help on 'clokc'; did you mean 'clock'?")
  T.file("again", "local _, why = pcall(function() error('once') end)\nerror(why, 0)")
  fails("again", 1, "again:1: once")
  T.file("syntax.lua", "\nx = = 1")
  fails("syntax.lua", 1, "syntax.lua:2: unexpected symbol near '='")
  fails("-e 'x = = 1'", 1, "(command line):1: unexpected symbol near '='")
  fails("-e 'require \"absent\"'", 1, "(command line):1: module 'absent' not found")
  fails("-e 'error{}'", 1,
        "(command line):1: error raised with a table value in place of a message")
  fails("-e 'local function f() f() end f()'", 1, "(command line):1: stack overflow")
  fails("absent.lua", 1, "cannot open absent.lua: No such file or directory")
  T.contains(select(2, T.run("COVARY_TRACEBACK=1 " .. program .. " outer.lua")), "outer.lua:3")
end)

T.test("wrong usage has status 2, and os.exit has its own", function()
  fails("--verison", 2, "unknown option '--verison'; did you mean '--version'?")
  fails("-e", 2, "-e needs the code to run")
  fails("zzzzzz", 2, "no command or file 'zzzzzz'; see covary --help")
  T.equal(select(3, covary("-e 'os.exit(7)'")), 7)
end)

T.test("a failed write to standard output is a failure", function()
  local full = "cannot write to standard output: No space left on device"
  fails("-e 'print(1)' >/dev/full", 1, "(command line):1: " .. full)
  fails("-e 'io.write(1)' >/dev/full", 1, full)
  fails("-e 'io.write(1) os.exit(true)' >/dev/full", 1, full)
  fails("--version >/dev/full", 1, full)
  for _, write in ipairs{"print", "io.write"} do
    local _, errors = T.run(("(%s -e 'while true do %s(1) end'; echo $? >&2) | true"):format(
      program, write))
    T.equal(errors, "covary: (command line):1: cannot write to standard output: Broken pipe\n1\n")
  end
end)

T.test("another pipe that breaks is the script's own business", function()
  T.file("pipe.lua", "print(select(2, io.popen('true', 'w'):write(('x'):rep(1000000))))")
  T.equal(covary("pipe.lua"), "Broken pipe\t32\n")
end)

T.test("a module covary.command.NAME is a subcommand", function()
  T.file("host.lua", [[
    package.preload["covary.command.greet"] = function()
      return {summary = "Say hello", run = function(args)
        if not args[1] then require("covary.failure").usage("greet needs a %s", "name") end
        if args[1] == "nobody" then error("nobody is here", 0) end
        print(table.concat(args, "+"))
        return tonumber(args[2])
      end}
    end
    os.exit(require("covary.main")({[0] = "covary", ...}))]])
  T.equal(table.concat({covary("host.lua greet you --help")}), "you+--help\n0")
  T.equal(select(3, covary("host.lua greet you 3")), 3)
  fails("host.lua greet", 2, "greet needs a name")
  fails("host.lua greet nobody", 1, "host.lua:4: nobody is here")
  fails("host.lua grete", 2, "no command or file 'grete'; did you mean 'greet'?")
  T.contains(covary("host.lua --help"), "Usage:", "  greet            Say hello\n")
end)

T.test("under -e a name that was never assigned is an error, and in a script it is nil", function()
  fails("-e 'data = {}; gp.model{data = dta}'", 1,
        "(command line):1: 'dta' is not defined; did you mean 'data'?")
  fails("-e 'exit()'", 1, "(command line):1: to leave, type Ctrl-D or os.exit()")
  T.equal(covary([[-e 'ok, why = true; print(why, rawget(_G, "absent"), gp.absent)']]),
          "nil\tnil\tnil\n")
  T.file("probe.lua", "print(absent)")
  T.equal(covary([[-e 'dofile "probe.lua"' probe.lua]]), "nil\nnil\n")
end)

T.test("a call of a mistyped function or method names the nearest", function()
  for code, nearest in pairs{["gp.raed()"] = "read", ["gp.model{}:pedict()"] = "predict",
                             ["gp.kernels.periodc{}"] = "periodic"} do
    T.contains(select(2, covary("-e " .. T.quote(code))), ("did you mean '%s'?"):format(nearest))
  end
end)

T.test("help is a command too", function()
  T.equal(covary("help"), (covary("--help")))
  T.contains(covary("help fit"), "Usage: covary fit")
end)

T.done()
