/* Coordinate systems, and going between them. */
#include "modules/gdal/parts.h"

#include <cpl_string.h>
#include <ctype.h>
#include <string.h>

#define KILOMETRES " km"

static bool is_code(const char *text) {
  static const char *const authorities[] = {"EPSG:", "ESRI:", "IGNF:", "OGC:", "IAU_2015:"};
  for (size_t k = 0; k < sizeof authorities / sizeof *authorities; k++) {
    if (!STARTS_WITH_CI(text, authorities[k])) continue;
    const char *rest = text + strlen(authorities[k]);
    while (isalnum((unsigned char)*rest) || *rest == '+') rest++;
    return !*rest;
  }
  return false;
}

/* Given any other text, OSRSetFromUserInput would try it as a file or an address. */
static OGRErr import(OGRSpatialReferenceH system, char *text) {
  if (is_code(text)) return OSRSetFromUserInput(system, text);
  if (*text == '+') return OSRImportFromProj4(system, text);
  return strchr(text, '[') ? OSRImportFromWkt(system, &text) : OGRERR_UNSUPPORTED_SRS;
}

cov_status reference_read(const char *crs, reference *found, cov_error *error) {
  *found = (reference){OSRNewSpatialReference(NULL), 1};
  size_t length = strlen(crs), suffix = strlen(KILOMETRES);
  bool in_km = length > suffix && EQUAL(crs + length - suffix, KILOMETRES);
  char *text = CPLStrdup(crs);
  if (in_km) text[length - suffix] = '\0';
  OGRErr fault = import(found->system, text);
  CPLFree(text);
  if (fault != OGRERR_NONE || !(OSRIsGeographic(found->system) || OSRIsProjected(found->system) ||
                                OSRIsLocal(found->system)))
    return FAIL(error, COV_INVALID,
                "'%.200s' is no coordinate system of a map that GDAL knows; give a code such as "
                "EPSG:28992, or 'EPSG:32609 km' for kilometres, or a PROJ string, or WKT",
                crs);
  if (in_km && OSRIsGeographic(found->system))
    return FAIL(error, COV_INVALID, "'%.200s' is in degrees, so it cannot be in km", crs);
  if (in_km) found->unit = 1000 / OSRGetLinearUnits(found->system, NULL);
  OSRSetAxisMappingStrategy(found->system, OAMS_TRADITIONAL_GIS_ORDER);
  CPLErrorReset();
  return COV_OK;
}

void reference_release(reference *found) {
  if (found->system) OSRRelease(found->system);
}

char *system_text(OGRSpatialReferenceH system) {
  /* A GeoPackage that has no system names a stand-in. */
  const char *name = system ? OSRGetName(system) : NULL;
  if (!name || STARTS_WITH_CI(name, "Undefined")) return NULL;
  const char *authority = OSRGetAuthorityName(system, NULL);
  const char *code =
      authority ? CPLSPrintf("%s:%s", authority, OSRGetAuthorityCode(system, NULL)) : "";
  char *text = is_code(code) ? CPLStrdup(code) : NULL;
  /* A file may carry a code that is unknown here, or that its own parameters override. */
  SCOPED(reference_release) reference coded = {0};
  if (text && reference_read(text, &coded, NULL) == COV_OK && OSRIsSame(coded.system, system))
    return text;
  CPLFree(text);
  const char *const options[] = {"FORMAT=WKT2", "MULTILINE=NO", NULL};
  OSRExportToWktEx(system, &text, options);
  return text;
}

cov_status check_crs(const char *crs, bool *in_degrees, cov_error *error) {
  WITH_GDAL;
  SCOPED(reference_release) reference found = {0};
  TRY(reference_read(crs, &found, error));
  *in_degrees = OSRIsGeographic(found.system);
  return COV_OK;
}

cov_status reproject(const char *from, const char *to, double *x, double *y, size_t count,
                     cov_error *error) {
  enum { BATCH = 4096 };
  WITH_GDAL;
  SCOPED(reference_release) reference source = {0}, target = {0};
  TRY(reference_read(from, &source, error));
  TRY(reference_read(to, &target, error));
  bool same = OSRIsSame(source.system, target.system);
  OGRCoordinateTransformationH change =
      same ? NULL : OCTNewCoordinateTransformation(source.system, target.system);
  if (!same && !change)
    return FAIL(error, COV_INVALID, "GDAL knows no way from '%.200s' to '%.200s'", from, to);
  for (size_t first = 0; first < count; first += BATCH) {
    int size = (int)(count - first < BATCH ? count - first : BATCH), worked[BATCH] = {0};
    double *east = x + first, *north = y + first;
    for (int i = 0; i < size; i++) east[i] *= source.unit, north[i] *= source.unit;
    if (change) OCTTransformEx(change, size, east, north, NULL, worked);
    for (int i = 0; i < size; i++) {
      double unit = (same || worked[i]) && isfinite(east[i] + north[i]) ? target.unit : NAN;
      east[i] /= unit, north[i] /= unit;
    }
  }
  if (change) OCTDestroyCoordinateTransformation(change);
  return COV_OK;
}
