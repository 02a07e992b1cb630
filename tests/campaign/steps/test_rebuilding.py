"""The ledger alone determines the estimate and its forecast record. A saved fit saves time."""

import numpy as np

from pairgauge.campaign.ledger.tables import fits
from pairgauge.campaign.quality.exclusion import set_excluded
from pairgauge.campaign.study_cache import StudyCache
from tests.support.campaigns import Driver, write_campaign


def test_a_damaged_or_lost_fit_and_an_undone_exclusion_change_nothing(tmp_path):
    driver = Driver(write_campaign(tmp_path, 8, estimator="latent", budget={"answers": 100}))
    driver.finish()
    campaign = driver.campaign

    def result():
        estimate = StudyCache(campaign).study().estimate()
        return np.array([estimate.matrix, estimate.sd]).tobytes(), estimate.forecast

    before = result()
    assert before[1].answers > 30
    for harm in (fits.update().values(snapshot=b"PK"), fits.delete()):
        with campaign.write() as connection:
            assert connection.execute(harm).rowcount == 1
        assert result() == before

    last_rater = StudyCache(campaign).study().estimate().workers[-1]
    for excluded in (True, False):
        set_excluded(campaign, [last_rater], excluded)
        driver.finish()
        assert (result() == before) is not excluded
        assert result()[1] is not None
