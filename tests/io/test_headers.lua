-- Headers of several rows, and the other layouts of archives. The files are made up.
local gp = require "covary"
local tables = require "covary.table"
local T = require "testing"
local R = dofile(T.source .. "/tests/io/reading.lua")

local read, gives, refuses = R.read, R.gives, R.refuses

local CLEAN = "t,speed,doubt 1.5,-2,0.5 3,4.25,1 4,7,2"
local ROWS = "1.5 -2 0.5\n3 4.25 1\n4 7 2\n"

local function spelt(text, separator) return (text:gsub(" ", separator)) end

T.test("any mix of header rows, commented or not, with any separator", function()
  local UNITS, TYPES, NULLS = "days m/s m/s", "double float32 real", "null null null"
  for _, under in ipairs{{}, {UNITS}, {TYPES}, {UNITS, TYPES}, {TYPES, UNITS},
                         {TYPES, UNITS, NULLS}, {UNITS, "---- ---- ----"}, {"[d] (kn) [-]"}} do
    for _, above in ipairs{"", "Survey of the bay\n\n", 'SITE = "Bay"\nN = 3\nYEAR = 2020\n'} do
      for _, signs in ipairs{{"", ""}, {"#", "#"}, {"# ", ""}, {"", "# "}} do
        for head in (" ,\t;|"):gmatch(".") do
          for body in (" ,\t;"):gmatch(".") do
            local text = above .. signs[1] .. spelt("t speed doubt", head) .. "\n"
            for _, row in ipairs(under) do text = text .. signs[2] .. spelt(row, head) .. "\n" end
            text = text .. spelt(ROWS, body)
            local ok, t = pcall(gp.read, "in", {contents = text})
            local got = ok and table.concat(gp.names(t), " ") .. " " .. #t or t
            if got ~= "t speed doubt 3" then error(text .. got) end
          end
        end
      end
    end
  end
end)

for name, header in pairs{
  ["between bars"] = '\\STAR = "A b"\n\\ a remark\n\\N = 3\n|t|speed|doubt|\n|real|real|real|\n',
  ["between bars, padded with dashes"] = "|--t--|-speed-|-doubt-|\n",
  ["commented, between bars"] = "# | t | speed | doubt |\n",
  ["with units for some columns"] = "Bay\nGaps (2 or more) are ---\n t speed doubt\n  knots m\n",
  ["commented, with units for some"] = "# t speed doubt\n#   knots m/s\n",
  ["above a rule"] = "# t speed doubt\n# -------------\n\n",
  ["between rules"] = "Bay survey one\n=============\nt speed doubt\n-------------\n",
  ["commented as Matlab does"] = "% t, speed, doubt\n% days m/s m/s\n",
  ["after a label"] = "# Columns: t, speed, doubt\n",
  ["above rows that were put aside"] = "# t speed doubt\n#0 1 2\n",
  ["under many keywords"] = ("NAME = 12 5\n"):rep(60) .. "t speed doubt\n",
} do
  gives("a header " .. name, header .. ROWS, CLEAN)
end

gives("a buoy", "#YY  MM DD hh WDIR WSPD  PRES\n#yr  mo dy hr degT m/s    hPa\n"
      .. "2020 01 02 03 200 5.5 1010.5\n", "YY,MM,DD,hh,WDIR,WSPD,PRES 2020,1,2,3,200,5.5,1010.5")
gives("a word in the first row, under commented names", "#h u v\n1 MM MM\n2 3 4\n3 5 6\n",
      "h 1 2 3", nil, {columns = "h"})
gives("one such word", "#h u v\n1 MM 2\n2 3 4\n3 5 6\n", "v 2 4 6", nil, {columns = "v"})
gives("a logger", '"TOA5","Hut","CR6","77"\n"TIMESTAMP","RECORD","Batt","Flux"\n"TS","RN","",""\n'
      .. '"","","Min","Smp"\n"2020-01-01 00:00:00",0,12.5,"NAN"\n"2020-01-02 00:00:00",1,12,3\n',
      "TIMESTAMP,RECORD,Batt,Flux 2020-01-01,0,12.5, 2020-01-02,1,12,3")
gives("a gauge", "# flow\nagency\tsite\tday\t01_60\tcode\n5s\t15s\t20d\t14n\t10s\n"
      .. "GS\t7\t2020-01-01\t3.5\tA\n", "agency,site,day,01_60,code GS,7,2020-01-01,3.5,A", "types")
gives("a server of ocean data", "ship,time,lat,salt,u\n,UTC,degrees_north,1,m s-1\n"
      .. "A,2020-01-01T00:00:00Z,5,35,0.5\n", "ship,time,lat,salt,u A,2020-01-01,5,35,0.5")
gives("a catalogue", "#Column\tra\n\nra;id;V;n\ndeg;;mag;\n-----;--;----;-\n1.5;a;;2\n2.5;b;7;3\n",
      "ra,id,V,n 1.5,a,,2 2.5,b,7,3")
gives("widths and kinds", "id\tn\tm\n11S\tN\tN\na\t1\t2\n", "id,n,m a,1,2")
gives("other names under the units", "Name,U,I,P\nUnits,V,A,W\nkey,u_dc,i_dc,p_dc\na,1,2,3\n",
      "Name,U,I,P a,1,2,3")
gives("a wide table of details", "Source,Id,Lat,Lon\nlab,7,50,3\nx,y\n1,2\n3,4\n5,6\n",
      "x,y 1,2 3,4 5,6")
gives("a footer with commas", "s,x,y\na,1,2\nb,3,4\n\nx: east\nBy the lab, last year\n",
      "s,x,y a,1,2 b,3,4", "2 footer lines")
refuses("years that skip", "land,1990,2000,2005\nA,2,7,1\nB,5,1,1\n", "line 1", "header=true")
gives("units of one letter", "voltage,current\nV,A\n1,2\n", "voltage,current 1,2")
gives("cells between bars with blanks and null markers",
      "|  name|   x|   y|\n|  char| int| int|\n|      |   m|   m|\n|  null|  -1|null|\n"
      .. "  HD 12   -1    3\n      b    2\n   null    4   -1\n", "name,x,y HD 12,,3 b,2, ,4,-1")
gives("a row of null markers", "x,y\nint,real\n-999,-99\n1,-99\n", "x,y 1,")
refuses("a row with another separator", "x;y\n1;2\n3;4\n5 6\n", "line 4")
gives("a commented null marker", "# x y\n# m s\n# -99 -999\n1 -999\n2 -99\n", "x,y 1, 2,-99")
gives("unknown units, under a name that is asked for", "load,wear\nstone,thou\n1,2\n", "wear 2",
      nil, {columns = "wear"})
gives("unknown units under three names", "load,wear,span\nstone,thou,ell\n1,2,3\n",
      "load,wear,span 1,2,3", "units on line 2")
gives("under a title too", "Rig 2\nload;wear;span\nstone;thou;ell\n1;2;3\n", "load,wear,span 1,2,3")
gives("but descriptions stand above names", "Dead load,Mean wear,Span\nload,wear,span\n1,2,3\n",
      "load,wear,span 1,2,3")
gives("and so do groups", "in,in,out\nload,wear,span\n1,2,3\n", "load,wear,span 1,2,3")
gives("two words may be a title", "Site,Bay\nload,wear\n1,2\n", "load,wear 1,2", "header_rows=2")
gives("pandas' columns of two levels", ",T,T\n,mean,std\nday,,\n1,2,3\n2,4,5\n",
      '"","T","T_2" 1,2,3 2,4,5', nil, {header_rows = 3})
gives("header_rows=", "load,wear\nstone,thou\n1st,2nd\n1,2\n", "load,wear 1,2", nil,
      {header_rows = 3})

gives("a remark is no header", "# Data from lab\n1,2,3\n4,5,6\n", "1,2,3 4,5,6")
gives("nor is a title", "Monthly totals\nJan 1 2\nFeb 3 4\n", "Jan,1,2 Feb,3,4")
gives("a remark does not hide names=", "# new points\n1,2\n", "a,b 1,2", nil, {names = {"a", "b"}})
gives("one short name under a remark", "# made today\n# m\n1\n2\n", "m 1 2")
gives("names like types under a title", "My data\nreal time\n1 2\n", "real,time 1,2")
gives("details in a block", "/* About\nTopic:\tice\n*/\nz [m]\tT [K]\n" .. ("1\t2\n"):rep(4),
      "z [m],T [K] 1,2 1,2 1,2 1,2")
gives("ratios are no units", "# velocity profile\nx/L u/U\n1 2\n", "x/L,u/U 1,2")
gives("short names under a title", "Daily air record\nyr mo T\n1 2 3\n", "yr,mo,T 1,2,3")
gives("a first row of gaps under units", "x,y\nm,kg\nNA,NA\n1,2\n", 'x,y "","" 1,2')
refuses("failed readings under units", "x,y\nm,kg\nn.d.,n.d.\n1,2\n3,4\n", "line 3")

for name, case in pairs{
  quoted = {'"t"\t"v"\n"7"\t1.5\t2\n"3"\t2.5\t4\n', "7,1.5,2 3,2.5,4"},
  unquoted = {"t\tv\n1\t1.5\t2\n2\t2.5\t4\n", "1,1.5,2 2,2.5,4"},
  filtered = {"t\tv\n7\t1.5\t2\n3\t2.5\t4\n", "7,1.5,2 3,2.5,4"},
  ["of words"] = {"t\tv\nFiat 1\t1.5\t2\nVolvo\t2.5\t4\n", "Fiat 1,1.5,2 Volvo,2.5,4"},
  ["with commas"] = {'"t","v"\n"1",1.5,2\n"2",2.5,4\n', "1,1.5,2 2,2.5,4"},
  ["with semicolons"] = {'"t";"v"\n"1";1,5;2\n"2";2,5;4\n', "1,1.5,2 2,2.5,4"},
} do
  gives("R's row names, " .. name, case[1], '"","t","v" ' .. case[2])
end
gives("R's row names between blanks", "t v\n1 1.5 2\n2 2.5 4\n", "v 2 4", nil, {columns = "v"})
refuses("a name that is missing", "t\tv\n0.5\t1.5\t2\n0.7\t2.5\t4\n", "line 2 has 3 cells")
refuses("a decimal comma is no row name", "t,v\n1,1,5\n2,2,5\n", "line 2 has 3 cells")

T.test("Geo-EAS names with units and descriptions", function()
  local t = read("Field\n5 1 1\nX m       metres east\nY\tnorthing\nPor % porosity\nAu g/t gold\n"
                 .. "Zone code     rock type\n\n1 2 3 4 5\n")
  T.near({t.X, t.y, t.Por, t.Au, t.Zone}, {{1}, {2}, {3}, {4}, {5}})
  T.near(read("X,Y\n1,2\n")["X m       metres east"], {1})
  T.equal(tables.has(read "T min,T error\n1,2\n", "T"), false)
end)
gives("Geo-EAS of one variable", "A realisation\n1\nvalue\n0.5\n-1\n", "value 0.5 -1", "Geo-EAS")
gives("Geo-EAS with commas", "Field\n2\nx\ny\n1, 2\n3, 4\n", "x,y 1,2 3,4")
gives("one column with a gap is not", "x\n1\nNA\n2\n", 'x 1 "" 2')

gives("a remark after a row", "x y\n1 2\n3 4 Provisional\n5 6\n", "x,y 1,2 3,4 5,6", "remark")
gives("a remark after a column that starts as gaps", "x y\n" .. ("1 ---\n"):rep(600) .. "2 3 new\n",
      "x,y " .. ("1, "):rep(600) .. "2,3")
gives("remarks after all rows", "x y\nm kg\n1 2 new\n3 4 new\n", "x,y 1,2 3,4")
gives("remarks after most rows", "x y\n1 2 new gauge\n3 4 new gauge\n5 6\n7 --- new gauge\n",
      "x,y 1,2 3,4 5,6 7,")
gives("remarks under commented names", "# x y\n1 2 odd\n3 4 odd\n5 6\n", "x,y 1,2 3,4 5,6")
gives("a remark after a comma", "x,y\n1,2\n3,4,wet, 2 days\n5,6\n", "x,y 1,2 3,4 5,6")
gives("words in a column that is not read", "x y s\n1 2 a\n3 4 b c\n5 6 d\n", "y 2 4 6", nil,
      {columns = "y"})
refuses("words in a column that is", "x y s\n1 2 a\n3 4 b c\n5 6 d\n", "line 3 has 4 cells")
refuses("a label cut in two", "s x y\na 1 2\nb c 3 4\nd 5 6\n", "line 3 has 4 cells")

refuses("a flag", "x y\n1 2.5\n2 11.0*\n3 4#\n4 5\n", "line 3", "'11.0*'", 'flags="*#"')
refuses("flags on most numbers", "x y\n1 2.5#\n2 1.5#\n3 4.5#\n", "line 2", 'flags="#"')
refuses("a letter for a flag", "x,y\n1,2.5\n2,11.0E\n3,4\n", 'flags="E"')
gives("flags=", "1 2.5*\n2 11.0*#\n3 1E2\n4 E7\n5 ***\n", "1,2.5 2,11 3,100 4,7 5,", nil,
      {flags = "*#E"})
gives("stars are labels", "r,y\n3*,1\n4*,2\n", "r,y 3*,1 4*,2")

gives("Fortran's long exponents", "0.4200-107 1\n-.1234+101 2\n", "4.2e-108,1 -1.234e+100,2")
gives("short ones among others", "x\n0.25E+00\n0.42-107\n", "x 0.25 4.2e-108")
gives("ranges are not", "r,y\n0.5-100,1\n1.5-200,2\n", "r,y 0.5-100,1 1.5-200,2")

T.test("lines are numbered as grep does", function()
  for _, ending in ipairs{"\n", "\r\n", "\r\r\n", "\n\r", "\r"} do
    local text = ("x,y\n\n1,2\n3,4\n5,oops\n"):gsub("\n", ending)
    T.fails(function() read(text) end, "line 5,")
    T.near(tables.lines(read(text, {columns = "x"})), {3, 4, 5})
    T.near(read(text, {skip = 3, columns = 1})[1], {3, 5})
  end
  T.near(tables.lines(read 'x,s\n1,"a\rb"\n2,c\r3,d\n4,e\n'), {2, 3, 3, 4})
end)

T.test("a row is found in its file by that number", function()
  local lines = require("covary.table.spelling").lines
  T.equal(table.concat(lines "x\r\r\n1\r2\n3\n", "|"), "x\r\r\n|1\r2\n|3\n")
  T.equal(table.concat(lines "x\r\r1\r2", "|"), "x\r|\r|1\r|2")
end)

T.done()
