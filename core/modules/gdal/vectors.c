/* Reading points, lines and polygons. */
#include "modules/gdal/parts.h"

#include <cpl_string.h>
#include <stdlib.h>
#include <string.h>

static cov_status choose_layer(cov_gis_file *file, const char *wanted, cov_error *error) {
  char names[COV_MESSAGE_SIZE / 2] = "";
  int count = 0;
  for (int k = 0; k < GDALDatasetGetLayerCount(file->dataset); k++) {
    OGRLayerH layer = GDALDatasetGetLayer(file->dataset, k);
    if (OGR_L_GetGeomType(layer) == wkbNone) continue;
    if (*names) CPLStrlcat(names, ", ", sizeof names);
    CPLStrlcat(names, OGR_L_GetName(layer), sizeof names);
    if (wanted && !EQUAL(wanted, OGR_L_GetName(layer))) continue;
    file->layer = layer;
    count++;
  }
  if (count == 1) return COV_OK;
  if (!*names) return FAIL(error, COV_INVALID, "%s has no points, lines or polygons", file->path);
  return FAIL(error, COV_INVALID, "%s: name one of its layers, as in FILE:LAYER; they are %s",
              file->path, names);
}

cov_status vector_open(cov_gis_file *file, gis_source source, OGRSpatialReferenceH *system,
                       cov_error *error) {
  TRY(choose_layer(file, source.part, error));
  OGRFeatureDefnH fields = OGR_L_GetLayerDefn(file->layer);
  for (int k = 0; k < OGR_FD_GetFieldCount(fields); k++)
    file->names = CSLAddString(file->names, OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, k)));
  *system = OGR_L_GetSpatialRef(file->layer);
  return COV_OK;
}

static void forget_polygons(cov_gis_file *file) {
  for (size_t k = 0; k < file->polygon_count; k++) {
    if (file->polygons[k].shape) OGRDestroyPreparedGeometry(file->polygons[k].shape);
    OGR_F_Destroy(file->polygons[k].feature);
  }
  free(file->polygons);
  if (file->boxes) CPLQuadTreeDestroy(file->boxes);
  file->polygons = NULL, file->polygon_count = 0, file->boxes = NULL;
}

void vector_release(cov_gis_file *file) {
  forget_polygons(file);
  free(file->corners[0]);
  free(file->corners[1]);
}

/* `shape` is null if the feature has none. A visitor that keeps the feature sets it to null. */
typedef cov_status visitor(cov_gis_file *file, OGRFeatureH *feature, OGRGeometryH shape,
                           void *context, cov_error *error);

static cov_status each_feature(cov_gis_file *file, visitor *visit, void *context,
                               cov_error *error) {
  OGR_L_ResetReading(file->layer);
  CPLErrorReset();
  for (OGRFeatureH feature; (feature = OGR_L_GetNextFeature(file->layer));) {
    OGRGeometryH shape = OGR_F_GetGeometryRef(feature);
    if (shape && OGR_G_HasCurveGeometry(shape, false)) {
      shape = OGR_G_GetLinearGeometry(shape, 0, NULL);
      OGR_F_SetGeometryDirectly(feature, shape);
    }
    if (shape && OGR_G_IsEmpty(shape)) shape = NULL;
    cov_status status =
        gdal_failed() ? fail_to_read(file, error) : visit(file, &feature, shape, context, error);
    if (feature) OGR_F_Destroy(feature);
    TRY(status);
  }
  return gdal_failed() ? fail_to_read(file, error) : COV_OK;
}

/* ---- As a table ---- */

static cov_status list_attribute(const cov_gis_file *file, OGRFeatureH feature, int k,
                                 gis_sink *sink, cov_error *error) {
  if (OGR_F_IsFieldSetAndNotNull(feature, k) &&
      OGR_Fld_GetType(OGR_F_GetFieldDefnRef(feature, k)) == OFTReal) {
    sink->number(sink->context, OGR_F_GetFieldAsDouble(feature, k));
    return COV_OK;
  }
  const char *text = OGR_F_GetFieldAsString(feature, k);
  if (!CPLIsUTF8(text, -1))
    return FAIL(error, COV_INVALID,
                "%s: its attribute '%s' is not UTF-8 text; for a shapefile, name the encoding, "
                "such as 1252, in a .cpg file beside it",
                file->path, file->names[k]);
  sink->text(sink->context, text);
  return COV_OK;
}

static cov_status list_feature(cov_gis_file *file, OGRFeatureH *feature, OGRGeometryH shape,
                               void *context, cov_error *error) {
  gis_sink *sink = context;
  while (shape && OGR_G_GetDimension(shape) == 0 && OGR_G_GetGeometryCount(shape) == 1)
    shape = OGR_G_GetGeometryRef(shape, 0);
  double x = NAN, y = NAN, z;
  if (shape && wkbFlatten(OGR_G_GetGeometryType(shape)) == wkbPoint) {
    OGR_G_GetPoint(shape, 0, &x, &y, &z);
  } else if (shape && OGR_G_GetDimension(shape) == 2) {
    OGRGeometryH centre = OGR_G_CreateGeometry(wkbPoint);
    if (OGR_G_Centroid(shape, centre) == OGRERR_NONE) OGR_G_GetPoint(centre, 0, &x, &y, &z);
    OGR_G_DestroyGeometry(centre);
    sink->took_centroids = true;
  } else if (shape) {
    return FAIL(error, COV_INVALID, "%s: a row needs one place, but it holds a %s", file->path,
                OGR_G_GetGeometryName(shape));
  }
  sink->number(sink->context, x);
  sink->number(sink->context, y);
  for (size_t k = 0; k < file->info.name_count; k++)
    TRY(list_attribute(file, *feature, (int)k, sink, error));
  return COV_OK;
}

cov_status vector_list(cov_gis_file *file, gis_sink *sink, cov_error *error) {
  return each_feature(file, list_feature, sink, error);
}

/* ---- Which polygon holds a place ---- */

static cov_status keep_polygon(cov_gis_file *file, OGRFeatureH *feature, OGRGeometryH shape,
                               void *context, cov_error *error) {
  size_t *room = context;
  if (file->polygon_count == *room) {
    polygon *more = reallocarray(file->polygons, *room = 2 * *room + 1, sizeof *more);
    if (!more) return OUT_OF_MEMORY(error);
    file->polygons = more;
  }
  bool is_area = shape && OGR_G_GetDimension(shape) == 2;
  polygon *kept = &file->polygons[file->polygon_count++];
  *kept = (polygon){*feature, is_area ? OGRCreatePreparedGeometry(shape) : NULL};
  *feature = NULL;
  return is_area && !kept->shape ? fail_to_read(file, error) : COV_OK;
}

static void box_of(const void *kept, CPLRectObj *box) {
  OGREnvelope sides;
  OGR_G_GetEnvelope(OGR_F_GetGeometryRef(((const polygon *)kept)->feature), &sides);
  *box = (CPLRectObj){sides.MinX, sides.MinY, sides.MaxX, sides.MaxY};
}

static cov_status index_polygons(cov_gis_file *file, cov_error *error) {
  size_t room = 0;
  forget_polygons(file);
  TRY(each_feature(file, keep_polygon, &room, error));
  CPLRectObj all = {INFINITY, INFINITY, -INFINITY, -INFINITY}, box;
  for (size_t k = 0; k < file->polygon_count; k++) {
    if (!file->polygons[k].shape) continue;
    box_of(&file->polygons[k], &box);
    all = (CPLRectObj){fmin(all.minx, box.minx), fmin(all.miny, box.miny), fmax(all.maxx, box.maxx),
                       fmax(all.maxy, box.maxy)};
  }
  if (all.minx > all.maxx) return FAIL(error, COV_INVALID, "%s has no polygons", file->path);
  file->west = all.minx;
  file->boxes = CPLQuadTreeCreate(&all, NULL);
  for (size_t k = 0; k < file->polygon_count; k++) {
    if (!file->polygons[k].shape) continue;
    box_of(&file->polygons[k], &box);
    CPLQuadTreeInsertWithBounds(file->boxes, &file->polygons[k], &box);
  }
  return COV_OK;
}

cov_status vector_locate(cov_gis_file *file, cov_places at, size_t *polygons, cov_error *error) {
  WITH_GDAL;
  if (!file->boxes) TRY(index_polygons(file, error));
  OGRGeometryH point = OGR_G_CreateGeometry(wkbPoint);
  for (size_t i = 0; i < at.count; i++) {
    double x = own_x(file, at.x[i]), y = at.y[i];
    polygons[i] = 0;
    if (!isfinite(x + y)) continue;
    int count = 0;
    void **near = CPLQuadTreeSearch(file->boxes, &(CPLRectObj){x, y, x, y}, &count);
    OGR_G_SetPoint_2D(point, 0, x, y);
    for (int k = 0; k < count; k++) {
      const polygon *found = near[k];
      size_t number = (size_t)(found - file->polygons) + 1;
      if ((!polygons[i] || number < polygons[i]) &&
          OGRPreparedGeometryIntersects(found->shape, point))
        polygons[i] = number;
    }
    CPLFree(near);
  }
  OGR_G_DestroyGeometry(point);
  return gdal_failed() ? fail_to_read(file, error) : COV_OK;
}

const char *vector_label(const cov_gis_file *file, size_t number, size_t attribute) {
  if (number == 0 || number > file->polygon_count || attribute >= file->info.name_count) return "";
  WITH_GDAL;
  OGRFeatureH feature = file->polygons[number - 1].feature;
  /* GDAL would pad a shapefile's number with the zeros of its column's width. */
  if (OGR_F_IsFieldSetAndNotNull(feature, (int)attribute) &&
      OGR_Fld_GetType(OGR_F_GetFieldDefnRef(feature, (int)attribute)) == OFTReal)
    return CPLSPrintf("%.15g", OGR_F_GetFieldAsDouble(feature, (int)attribute));
  return OGR_F_GetFieldAsString(feature, (int)attribute);
}

/* ---- Outlines ---- */

static cov_status add_corners(cov_gis_file *file, OGRGeometryH shape, cov_error *error) {
  int parts = OGR_G_GetGeometryCount(shape);
  for (int k = 0; k < parts; k++) TRY(add_corners(file, OGR_G_GetGeometryRef(shape, k), error));
  if (wkbFlatten(OGR_G_GetGeometryType(shape)) != wkbLineString) return COV_OK;
  size_t first = file->corner_count, last = first + (size_t)OGR_G_GetPointCount(shape);
  if (last >= file->corner_room) {
    for (int axis = 0; axis < 2; axis++) {
      double *more = reallocarray(file->corners[axis], 2 * last + 1, sizeof *more);
      if (!more) return OUT_OF_MEMORY(error);
      file->corners[axis] = more;
    }
    file->corner_room = 2 * last + 1;
  }
  double *x = file->corners[0], *y = file->corners[1];
  OGR_G_GetPoints(shape, x + first, sizeof *x, y + first, sizeof *y, NULL, 0);
  x[last] = y[last] = NAN;
  file->corner_count = last + 1;
  return COV_OK;
}

static cov_status trace_feature(cov_gis_file *file, OGRFeatureH *feature, OGRGeometryH shape,
                                void *context, cov_error *error) {
  (void)feature, (void)context;
  return shape ? add_corners(file, shape, error) : COV_OK;
}

cov_status vector_outline(cov_gis_file *file, const char *crs, cov_places *corners,
                          cov_error *error) {
  WITH_GDAL;
  file->corner_count = 0;
  TRY(each_feature(file, trace_feature, NULL, error));
  if (file->corner_count == 0)
    return FAIL(error, COV_INVALID, "%s has no lines or polygons", file->path);
  double *x = file->corners[0], *y = file->corners[1];
  *corners = (cov_places){x, y, file->corner_count, crs ? crs : file->crs};
  return crs && file->crs ? reproject(file->crs, crs, x, y, file->corner_count, error) : COV_OK;
}
