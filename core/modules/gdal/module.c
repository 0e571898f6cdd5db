/* The module's entry, its guard round GDAL, and opening files. */
#include "modules/gdal/parts.h"

#include <cpl_http.h>
#include <cpl_string.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

/* With this set to a name that no address has, GDAL's network paths open nothing. */
#define ONLY_ADDRESS "CPL_VSIL_CURL_ALLOWED_FILENAME"
static char *hosts_address;

/* A file can name an address, as GeoJSON may for its coordinate system. */
static CPLHTTPResult *refuse_address(const char *url, CSLConstList options,
                                     GDALProgressFunc progress, void *progress_context,
                                     CPLHTTPFetchWriteFunc write, void *write_context,
                                     void *context) {
  (void)url, (void)options, (void)progress, (void)progress_context;
  (void)write, (void)write_context, (void)context;
  CPLHTTPResult *result = CPLCalloc(1, sizeof *result);
  result->nStatus = 1;
  result->pszErrBuf = CPLStrdup("only local files are opened");
  return result;
}

/* A host may use the same GDAL, so each setting is put back afterwards. */
int gdal_enter(void) {
  static bool is_registered;
  if (depth++ > 0) return false;
  pthread_mutex_lock(&lock);
  CPLPushErrorHandler(CPLQuietErrorHandler);
  CPLHTTPPushFetchCallback(refuse_address, NULL);
  const char *address = CPLGetThreadLocalConfigOption(ONLY_ADDRESS, NULL);
  hosts_address = address ? CPLStrdup(address) : NULL;
  CPLSetThreadLocalConfigOption(ONLY_ADDRESS, "none");
  if (!is_registered) GDALAllRegister();
  is_registered = true;
  int had_network = OSRGetPROJEnableNetwork();
  if (had_network) OSRSetPROJEnableNetwork(false);
  CPLErrorReset();
  return had_network;
}

void gdal_leave(const int *had_network) {
  if (--depth > 0) return;
  if (*had_network) OSRSetPROJEnableNetwork(true);
  CPLSetThreadLocalConfigOption(ONLY_ADDRESS, hosts_address);
  CPLFree(hosts_address);
  CPLHTTPPopFetchCallback();
  CPLPopErrorHandler();
  pthread_mutex_unlock(&lock);
}

cov_status fail_to_read(const cov_gis_file *file, cov_error *error) {
  return FAIL(error, COV_IO, "%s: %s", file->path,
              *CPLGetLastErrorMsg() ? CPLGetLastErrorMsg() : "GDAL cannot read it");
}

static cov_status describe(cov_gis_file *file, gis_source source, cov_error *error) {
  bool is_raster = source.kind == COV_GIS_RASTER;
  const char *const drivers[] = {source.driver, NULL};
  /* An ESRI grid would otherwise lose the digits beyond a float's. */
  const char *const options[] = {"@DATATYPE=Float64", NULL};
  file->dataset =
      GDALOpenEx(source.path, GDAL_OF_VERBOSE_ERROR | (is_raster ? GDAL_OF_RASTER : GDAL_OF_VECTOR),
                 drivers, options, NULL);
  if (!file->dataset) return fail_to_read(file, error);
  OGRSpatialReferenceH system = NULL;
  file->names = CPLCalloc(1, sizeof *file->names);
  TRY((is_raster ? raster_open : vector_open)(file, source, &system, error));
  file->crs = system_text(system);
  file->info = (cov_gis_info){file->path,
                              source.kind,
                              file->crs,
                              file->crs && OSRIsGeographic(system),
                              (const char *const *)file->names,
                              (size_t)CSLCount(file->names),
                              file->info.grid};
  return COV_OK;
}

static void close_file(cov_gis_file *file) {
  WITH_GDAL;
  vector_release(file);
  if (file->masks) GDALClose(file->masks);
  if (file->dataset) GDALClose(file->dataset);
  CSLDestroy(file->names);
  CPLFree(file->crs);
  CPLFree(file->path);
  free(file);
}

static cov_status open_file(gis_source source, cov_gis_file **opened, cov_error *error) {
  WITH_GDAL;
  cov_gis_file *file = calloc(1, sizeof *file);
  if (!file) return OUT_OF_MEMORY(error);
  file->path = CPLStrdup(source.given);
  cov_status status = describe(file, source, error);
  if (status == COV_OK)
    *opened = file;
  else
    close_file(file);
  return status;
}

static const cov_gis_info *about(const cov_gis_file *file) { return &file->info; }

static cov_status list(cov_gis_file *file, gis_sink *sink, cov_error *error) {
  WITH_GDAL;
  return (file->layer ? vector_list : raster_list)(file, sink, error);
}

__attribute__((visibility("default"))) const gis covary_gis = {.version = COVARY_VERSION,
                                                               .check_crs = check_crs,
                                                               .reproject = reproject,
                                                               .open = open_file,
                                                               .close = close_file,
                                                               .about = about,
                                                               .list = list,
                                                               .sample = raster_sample,
                                                               .locate = vector_locate,
                                                               .label = vector_label,
                                                               .outline = vector_outline,
                                                               .write = raster_write};
