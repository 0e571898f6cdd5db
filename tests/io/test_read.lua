local gp = require "covary"
local tables = require "covary.table"
local T = require "testing"
local R = dofile(T.source .. "/tests/io/reading.lua")

local read, shown, notes, gives, refuses = R.read, R.shown, R.notes, R.gives, R.refuses

local CLEAN = "x,y 1.5,-2 3,4.25"
for name, case in pairs{
  ["commas"] = {"x,y\n1.5,-2\n3,4.25\n"},
  ["semicolons"] = {"x;y\n1.5;-2\n3;4.25\n"},
  ["tabs"] = {"x\ty\n1.5\t-2\n3\t4.25\n"},
  ["bars"] = {"x|y\n1.5|-2\n3|4.25\n"},
  ["aligned spaces and tabs"] = {"  x    y\n 1.5\t -2 \n   3 4.25\t\n"},
  ["spaces after commas"] = {"x , y\n1.5, -2\n3, 4.25\n"},
  ["no-break spaces"] = {"x\u{A0},y\n\u{A0}1.5,-2\n3,4.25\n"},
  ["decimal commas"] = {"x;y\n1,5;-2\n3;4,25\n", "decimal commas"},
  ["decimal commas between spaces"] = {"x y\n1,5 -2\n3 4,25\n", "decimal commas"},
  ["quoted decimal commas"] = {'x,y\n"1,5",-2\n3,"4,25"\n', "decimal commas"},
  ["quotes"] = {'"x","y"\n"1.5","-2"\n"3", "4.25"\n'},
  ["a byte-order mark and CRLF"] = {"\u{FEFF}x,y\r\n1.5,-2\r\n3,4.25\r\n"},
  ["CR, and no last line end"] = {"x,y\r1.5,-2\r3,4.25"},
  ["other spellings of numbers"] = {"x,y\n+.15D+01,\u{2212}2.\n3e0,425E-2\n"},
  ["comments"] = {'# a, "b\nx,y\n1.5,-2\n#7,8\n3,4.25\n', "1 comment line (line 4)"},
  ["a comment after a row"] = {"x y\n1.5 -2 # odd one\n3 4.25\n"},
  ["names in a comment"] = {"# made today\n# x y\n1.5 -2\n3 4.25\n", "comment on line 2"},
  ["a title"] = {"Trial 7\n\nx,y\n1.5,-2\n3,4.25\n", "1 title row above line 3: 'Trial 7'"},
  ["a padded title"] = {"Trial,\n,\nx,y\n1.5,-2\n3,4.25\n", "1 title row"},
  ["a title as wide as the table"] = {"First trial\nx y\n1.5 -2\n3 4.25\n", "1 title row"},
  ["details of the export"] = {"By,lab\nRows,2\n\nx,y\n1.5,-2\n3,4.25\n", "2 title rows"},
  ["a long preamble"] = {("Some words here\n"):rep(12) .. "x,y\n1.5,-2\n3,4.25\n", "12 title rows"},
  ["units"] = {"x,y\nm,(kg)\n1.5,-2\n3,4.25\n", "units on line 2"},
  ["dashes for units"] = {"x,y\n,-\n1.5,-2\n3,4.25\n", "units on line 2"},
  ["empty rows"] = {"x,y\n\n1.5,-2\n,\n  \n3,4.25\n", "3 empty rows (from line 2)"},
  ["separators at the ends of lines"] = {"x,y,,\n1.5,-2,,\n3,4.25\n"},
  ["Excel's sep line"] = {"sep=;\nx;y\n1.5;-2\n3;4.25\n"},
  ["totals"] = {"x,y\n1.5,-2\n3,4.25\nTotal,2.25\n", "totals on line 4"},
  ["a footer"] = {"x,y\n1.5,-2\n3,4.25\n\nSource: the lab\n", "1 footer line (line 5)"},
  ["a padded footer"] = {"x,y\n1.5,-2\n3,4.25\nSource,\nThe lab\n", "2 footer lines (from line 4)"},
  ["Geo-EAS"] = {"A survey\n2\nx\ny\n1.5\t-2\n3   4.25\n", "Geo-EAS"},
} do
  gives(name, case[1], CLEAN, case[2])
end

T.test("a clean file has no notes, and knows each row's line", function()
  T.equal(notes(read "x,y\n1,2\n"), "")
  T.near(tables.lines(read 'x,s\n1,"a\nb"\n\n# c\n2,d\n'), {2, 6})
end)

-- Look-alikes of files from the field.
gives("an air-quality export",
      "Day;Hour;CO(GT);T;;\r\n12/03/2004;18.00.00;2,6;13,6;;\r\n"
      .. "13/03/2004;06.00.00;-200;-200,0;;\r\n;;;;;\r\n",
      "Day,Hour,CO(GT),T 2004-03-12,0.75,2.6,13.6 2004-03-13,0.25,,", "day first", {missing = -200})
gives("temperatures by month", "Land: Means\nYear,Jan,D-N\n1880,-.17,***\n1881,.04,-.09\n",
      "Year,Jan,D-N 1880,-0.17, 1881,0.04,-0.09")
gives("a monthly record without a header", "# notes\n#  date  mean of days\n 1958  3  -9.99\n"
      .. " 1958  4   0.45\n", "1958,3, 1958,4,0.45", "no header", {missing = -9.99})
gives("a Geo-EAS survey", "Lake\n2\nEast in m\nU, in ppm\n1\t1E31\n2   5.\n\n",
      'East in m,"U, in ppm" 1, 2,5', nil, {missing = 1e31})
gives("velocities by instrument", "2458378.52581 -9.55 A\n2458379.5 1.25 B\n",
      "2458378.52581,-9.55,A 2458379.5,1.25,B")
gives("stations", 'name,closed,no2\n"Berlin, Stadt",,12.5\n"a ""b""",,7\n5" pipe,,1\n',
      'name,closed,no2 "Berlin, Stadt",,12.5 "a ""b""",,7 "5"" pipe",,1')
gives("R's row names", '"a" "b c"\n"r1" 1 2\n"r2" 3 4\n', '"","a","b c" r1,1,2 r2,3,4')

gives("names with units, between spaces", "t (s)  v [m/s]\n1 2\n3 4\n", "t (s),v [m/s] 1,2 3,4")
gives("names with units, under a title", "Run, 2nd\nt (s),v (m/s)\n1,2\n", "t (s),v (m/s) 1,2")
gives("a fault in a row of gaps that is not read", "id,x\n1,2\n2b,\n3,4\n", 'x 2 "" 4', nil,
      {columns = "x"})
gives("labels with numbers, between tabs", "Site 1\t5\nSite 2\t6\n", "Site 1,5 Site 2,6")
gives("semicolons inside a column", "a,b,tags\n1,2,x;y\n3,4,z;w\n", 'a,b,tags 1,2,"x;y" 3,4,"z;w"')
gives("one column of times", "t\n2024-01-01 12:00\n2024-01-02 00:00\n",
      "t 2024-01-01T12:00:00 2024-01-02T00:00:00")
gives("only text", "a,b\nx,y\nz,w\n", "a,b x,y z,w")
gives("only a header", "a,b\n", "a,b")
gives("words for gaps", "x,y\n1,NA\n2,n/a\n3,\n4,NaN\n#N/A,5\n6,-\n7,null\n",
      "x,y 1, 2, 3, 4, ,5 6, 7,")
gives("gaps in text", "s,y\nnone,1\nNA,2\nsome,3\n", "s,y none,1 ,2 some,3", "1 gap such as NA")
gives("NA among codes", "s,y\nZA,1\nNA,2\n", "s,y ZA,1 NA,2")
gives("text=", "id,y\n007,1\nNA,2\n", "id,y 007,1 NA,2", nil, {text = "ID"})
gives("missing=", "x,y\n1,bad\n2,3\n-1.0,4\n", "x,y 1, 2,3 ,4", nil, {missing = {"bad", -1}})
gives("fill=", "x,y\n1,2\n3\n4,5\n", "x,y 1,2 3, 4,5", "1 short row", {fill = true})
gives("skip= and header=", "1,2,3\n7,8\n1,2\n", '"7","8" 1,2', nil, {skip = 1, header = true})
gives("comment=", "id,y\nA,1\n#2,3\n", 'id,y A,1 "#2",3', nil, {comment = ""})
gives("decimal=", "x\n1,5\n2,5\n", "x 1.5 2.5", nil, {decimal = ","})
gives("encoding=", "s,y\ncaf\xE9,1\n", "s,y café,1", nil, {encoding = "latin1"})
gives("UTF-16", "\xFF\xFEx\0\n\0007\0\n\0", "x 7", nil, {encoding = "UTF-16"})
gives("repeated names", "x,x,x_2\n1,2,3\n", "x,x_3,x_2 1,2,3", "goes by 'x_3'")
gives("thousands", 'x,y\n"1,234.5",1\n"2,000",2\n', "x,y 1234.5,1 2000,2", "thousands")
gives("thousands points", "x;y\n1.200;0,5\n15;2\n", "x,y 1200,0.5 15,2", "thousands")
gives("three decimals", "x,y\n1.200,1\n2.125,2\n", "x,y 1.2,1 2.125,2")
gives("a label called Total", "k,y\nTotal,1\nA,2\nTotal,3\n", "k,y Total,1 A,2 Total,3")

for name, dates in pairs{
  ISO = "2024-01-31\n2024-02-01", slashes = "2024/1/31\n2024/02/01",
  ["day first"] = "31.01.2024\n01.02.2024", ["month first"] = "1/31/2024\n2/1/2024",
  ["month names"] = "31 Jan 2024\n01-FEB-2024", months = "2024-01-31\n2024-02",
  American = '"January 31, 2024"\n"Feb. 1, 2024 12:00 AM"',
  zones = "2024-01-31T05:30+05:30\n2024-01-31 19:00:00-0500",
} do
  gives("dates: " .. name, "d\n" .. dates, "d 2024-01-31 2024-02-01")
end
gives("dates=", "d\n01/02/2024\n", "d 2024-01-02", nil, {dates = "mdy"})
gives("century=", "d\n31/01/58\n01/02/01\n", "d 1958-01-31 2001-02-01", nil, {century = 1950})

refuses("a stray word", "x,y\n1,2\n3,oops\n5,6\n", "line 3, column 'y': 'oops'", 'missing="oops"')
refuses("a stray word in the first row", "s,y\nA,oops\nB,2\nC,3\n", "line 2", "'oops'")
refuses("a stray word without a header", "A,1\nB,2\nC,oops\nD,4\n", "line 3", "'oops'")
refuses("a stray word after a blank line", "s,y\nA,1\n\nB,oops\nC,3\nD,4\n", "line 4", "'oops'")
for _, row in ipairs{"0h,<LOD", "n.d.,n.d.", "#VALUE!,ERR"} do
  local text = "time,conc\n" .. row .. "\n1,2\n2,3\n3,5\n"
  refuses("a first row of " .. row, text, "line 2, column 'time'")
  refuses("the same between spaces", text:gsub(",", " "), "line 2, column 'time'")
end
gives("limits", "s,y\nA,<0.40\nB,2\nC,> 100\nD,NA\nE,≤1e-3\nF,>=7\n",
      "s,y A,<0.4 B,2 C,>100 D, E,<0.001 F,>7", "4 limits such as <0.4 (line 2)")
gives("limits with decimal commas", "x;y\n1;<0,4\n2;1,5\n3;< 0,4\n", "x,y 1,<0.4 2,1.5 3,<0.4")
gives("limits without a header", "1,<0.4\n2,3\n", "1,<0.4 2,3")
gives("limits as names", "site,<5,>5\nA,1,2\nB,3,4\n", '"site","<5",">5" A,1,2 B,3,4')
gives("limits as labels", "age,y\n<5.0,1\n5-17,2\n>17,3\n", "age,y <5.0,1 5-17,2 >17,3")
refuses("a stray word among limits", "x,y\n1,<1\n2,3\n3,ND\n4,5\n", "line 4", "'ND'")
gives("odd names under a title", "Scan,\n2theta,n\n1,2\n", "2theta,n 1,2")
gives("group names", "A,A,B,B\n1st,2nd,3rd,4th\n1,2,3,4\n", "1st,2nd,3rd,4th 1,2,3,4")
refuses("a short first row", "1 2\n2 3 4\n3 4 5\n", "line 1 has 2 cells")
refuses("a short first row with commas", "1,2\n2,3,4\n3,4,5\n", "line 1 has 2 cells")
refuses("dates that look like times", "d;y\n1.10.20;2,5\n1.11.20;3,1\n", "line 2", "dates=")
gives("short dates", "d\n1.9.20\n1.10.20\n", "d 2020-09-01 2020-10-01", nil,
      {dates = "dmy", century = 2000})
gives("versions", "v,y\n1.2.10,1\n1.3.11,2\n", "v,y 1.2.10,1 1.3.11,2")
gives("times that look like dates", "t\n6.00.00\n1.07.30\n", "t 0.25 0.046875", "times of day")

T.test("a name finds the description that starts with it, and no other quantity", function()
  local t = read '"V variable, in ppm",X in m,y error,"Up, down"\n1,2,3,4\n'
  T.near({t.V, t.x}, {{1}, {2}})
  T.equal(tables.has(t, "y") or tables.has(t, "U"), false)
end)

refuses("numbered names", "id,0,1\n0,1.5,2\n1,3.5,4\n", "line 1", "header=true")
refuses("a stray word far down", "x,y\n" .. ("1,2\n"):rep(2000) .. "3,4x\n", "line 2002", "'4x'")
refuses("a spreadsheet's error", "x,y\n1,2\n#DIV/0!,3\n", "line 3", "#DIV/0!")
refuses("a repeated header", "x,y\n1,2\n3,4\nx,y\n5,6\n", "line 4")
refuses("a number too large", "x\n1\n1e999\n", "line 3")
refuses("two decimal marks", "x;y\n1,5;1\n2,5;1\n3.5;1\n", "line 4", "decimal")
refuses("decimals or thousands", 'x,s\n"1,200",a\n', "line 2", "decimal=")
refuses("points between semicolons", "x;s\n1.200;a\n", "line 2", "decimal=")
refuses("one column or two", "x\n1,5\n2,5\n", "line 2", "decimal=", "separator=")
refuses("unquoted decimal commas", "x,y\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 cells")
refuses("day or month first", "d\n01/02/2024\n03/04/2024\n", "line 2, column 'd'", 'dates="dmy"')
refuses("both orders", "d\n13/02/2024\n14/02/2024\n02/15/2024\n", "line 4", "day first")
refuses("no such day", "d\n2023-02-28\n2023-02-29\n", "line 3", "calendar")
refuses("no century", "d\n31/01/58\n", "line 2", "century=")
refuses("names or data", "nm,400,500\n1,2,3\n4,5,7\n", "line 1", "header=true")
refuses("years as names", "land,2019,2020\nA,2,7\nB,5,1\n", "line 1", "header=true")
refuses("a short row", "x,y,z\n1,2,3\n4,5\n", "line 3 has 2 cells", "fill=true")
refuses("a long row", "x,y\n1,2\n3,4\n4,5,6\n", "line 4 has 3 cells")
refuses("text between rows", "x,y\n1,2\nbreak\n3,4\n", "line 3")
refuses("a comment or a row", "id,y\nA,1\n#2,3\n", "line 3", "comment=")
gives("inches beside a quoted cell", 's,t,y\n"a, b",5" by 2"",1\nc",",d",2\n',
      's,t,y "a, b","5"" by 2""""",1 "c""",",d",2')
refuses("text after a closing quote", 's,t,y\na,b,1\n5","c"d,2\n', "line 3", "quote")
refuses("an open quote", 's,y\n"a,1\n"b",2\nc,3\n', "line 2", "quote")
refuses("an open quote in the header", '"s,y\na,1\n', "line 1", "quote")
refuses("bytes that are not UTF-8", "s,y\ncaf\xE9,1\n", "line 2 is not UTF-8", "encoding=")
refuses("UTF-16 without a mark", "x\0\n\0", "NUL", "encoding=")
refuses("an empty file", "", "empty")
refuses("only comments", "# a\n", "comment")
refuses("too many columns", ("1,"):rep(100001) .. "\n", "more than 100000 columns")
refuses("too long a line", ("a"):rep(17 << 20), "longer than 16 MB")

T.test("only the columns that are asked for can fail", function()
  local text = "a,b,d\n1,2,01/02/2024\n3,oops,03/04/2024\n5,6,05/06/2024\n"
  T.equal(shown(read(text, {columns = {" A", "a"}})), "a 1 3 5")
  T.fails(function() read(text, {columns = "b"}) end, "'oops'")
  T.fails(function() read(text, {columns = "e"}) end, "no column 'e'", "'a', 'b', 'd'")
end)

T.test("a column asked for by number keeps its number", function()
  for _, header in ipairs{"", "a,b,c\n"} do
    local t = read(header .. "1,2,3\n4,5,7\n", {columns = {"3", 2}})
    T.near({t[2], t["3"], t[3]}, {{2, 5}, {3, 7}, {3, 7}})
    T.equal(t[1], nil)
  end
end)

T.test("paths and options that cannot work", function()
  T.fails(function() gp.read(T.file("none.csv")) end, "none.csv", "No such file")
  T.fails(function() gp.read(T.file("")) end, "directory")
  T.fails(function() read("x\n1\n", {encoding = "klingon"}) end, "unknown encoding 'klingon'")
  T.fails(function() read("x\n1\n", {colums = "x"}) end, "did you mean 'columns'")
  T.fails(function() read("x\n1\n", {separator = "ab"}) end, "separator")
end)

T.test("standard input", function()
  T.file("sum.lua", 'print(require "covary".read("-").x:sum())')
  local command = "{ echo x; seq 100000; } | " .. T.quote(T.program) .. " sum.lua"
  T.equal(tonumber((T.run(command))), 5000050000)
end)

T.test("any jumble of likely characters is a table or one line of error", function()
  math.randomseed(5)
  local pieces = {",", ";", "\t", " ", "\n", "\n", "\r", '"', "#", "1", "2.5", "x", "é", "-", "NA",
                  "2024-01-31", "1/2/03", "\u{A0}"}
  local read_well = 0
  for _ = 1, 1500 do
    local text = {}
    for i = 1, math.random(25) do text[i] = pieces[math.random(#pieces)] end
    local ok, result = pcall(read, table.concat(text))
    if ok then
      read_well = read_well + 1
      for _, column in pairs(result) do T.equal(#column, #result) end
    else
      assert(result:find("^[^\n]*in%.csv: [^\n]+$"), result)
    end
  end
  assert(read_well > 100)
end)

T.done()
