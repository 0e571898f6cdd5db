-- The few things that the Lua tests need: named cases, comparisons, scratch files and commands.
local T = {
  program = os.getenv("COVARY"),
  source = os.getenv("COVARY_SOURCE"),
  build = os.getenv("COVARY_BUILD"),
  lib = os.getenv("COVARY_LIB"), -- the folder for libraries, in the build or a prefix
  lua = os.getenv("COVARY_LUA"), -- the stock interpreter
}

local passed, failed, scratch = 0, 0, nil

function T.test(name, body)
  local ok, why = xpcall(body, debug.traceback)
  if ok then
    passed = passed + 1
  else
    failed = failed + 1
    print(("FAIL %s: %s"):format(name, why))
  end
end

function T.equal(got, want)
  if got ~= want then error(("got %s, expected %s"):format(got, want), 2) end
end

--- Numbers, or lists of them at any depth, within `tolerance` times max(|want|, floor).
function T.near(got, want, tolerance, floor)
  if type(want) ~= "number" then
    T.equal(#got, #want)
    for i = 1, #want do T.near(got[i], want[i], tolerance, floor) end
    return
  end
  local within = type(got) == "number"
    and math.abs(got - want) <= (tolerance or 1e-12) * math.max(math.abs(want), floor or 0)
  if not within then error(("got %s, expected %.17g"):format(got, want), 2) end
end

--- The text holds each of the pieces, taken literally.
function T.contains(text, ...)
  for _, piece in ipairs{...} do
    if not text:find(piece, 1, true) then error(("no '%s' in: %s"):format(piece, text), 2) end
  end
end

--- The body raises an error whose message holds each of the pieces.
function T.fails(body, ...)
  local ok, message = pcall(body)
  if ok then error("expected an error", 2) end
  T.contains(tostring(message), ...)
end

function T.quote(text) return "'" .. text:gsub("'", [['\'']]) .. "'" end

--- A path in a folder that T.done removes; with `text`, the file is written too.
function T.file(name, text)
  if not scratch then
    local pipe <close> = assert(io.popen("mktemp -d"))
    scratch = pipe:read("l")
  end
  local path = scratch .. "/" .. name
  if text then
    local file <close> = assert(io.open(path, "wb"))
    file:write(text)
  end
  return path
end

function T.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

--- Sanitizers hold on to freed memory, and the stock lua cannot load a module built with them.
T.sanitized = T.read("/proc/self/maps"):find("san%.so") ~= nil

--- Whether a command failed only because this build has no GDAL.
function T.lacks_gdal(errors)
  return errors:find("need GDAL") and not io.open(("%s/%s/covary/gis.so"):format(T.build, T.lib))
end

-- What Covary leaves in a temporary file for its user goes with the scratch folder.
local temporaries = 0
function os.tmpname() -- luacheck: ignore 122
  temporaries = temporaries + 1
  return T.file("temporary" .. temporaries, "")
end

--- Runs a shell command in the scratch folder: its output, its errors and its exit status.
function T.run(command)
  local errors = T.file("stderr")
  local pipe = assert(io.popen(("cd %s && { %s\n} 2>%s"):format(
    T.quote(T.file("")), command, T.quote(errors))))
  local output = pipe:read("a")
  local _, _, status = pipe:close()
  return output, T.read(errors), status
end

function T.done()
  if scratch then os.execute("rm -rf " .. T.quote(scratch)) end
  print(("%d passed, %d failed"):format(passed, failed))
  os.exit(failed == 0 and passed > 0, true)
end

return T
